//! A reader for CPython's `marshal` format, versions 2 to 6.
//!
//! Objects go into flat vectors and borrow their text from the input. A back reference is the id
//! of the object it names, so memory stays linear in the input whatever it shares or declares.

use crate::Error;

/// CPython's own limit, `MAX_MARSHAL_STACK_DEPTH`.
const MAX_DEPTH: usize = 2000;
const FLAG_REF: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectId(u32);

impl ObjectId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of [`Objects::items`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Items {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Object<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i32),
    /// Little-endian 16-bit words, each holding 15 bits, least significant first.
    Long {
        negative: bool,
        digits: &'a [u8],
    },
    Float(f64),
    Complex(f64, f64),
    Bytes(&'a [u8]),
    /// UTF-8 that may hold lone surrogates. Not yet validated.
    Str(&'a [u8]),
    Tuple(Items),
    FrozenSet(Items),
    /// Start, stop and step.
    Slice(Items),
    /// Keys and values in turn.
    FrozenDict(Items),
    /// An index into [`Objects::codes`].
    Code(u32),
    /// Something that marshal can write and no compiler makes a constant of, by its type's name.
    Other(&'static str),
}

/// How a code object names its variables.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RawVariables {
    /// To 3.10.
    Separate { locals: ObjectId, frees: ObjectId, cells: ObjectId },
    /// From 3.11.
    Unified { names: ObjectId, kinds: ObjectId },
}

/// A code object's fields, with their types not yet checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawCode {
    pub arg_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    /// Nothing relies on it; the tests compare it with the depths they find.
    #[cfg_attr(not(test), expect(dead_code))]
    pub stack_size: u32,
    pub flags: u32,
    pub bytecode: ObjectId,
    pub constants: ObjectId,
    pub names: ObjectId,
    pub variables: RawVariables,
    pub filename: ObjectId,
    pub name: ObjectId,
    pub qualname: Option<ObjectId>,
    pub first_line: u32,
    pub line_table: ObjectId,
    pub exception_table: Option<ObjectId>,
}

/// Everything in one marshalled stream.
#[derive(Debug, Default)]
pub(crate) struct Objects<'a> {
    objects: Vec<Object<'a>>,
    items: Vec<ObjectId>,
    codes: Vec<RawCode>,
}

impl<'a> Objects<'a> {
    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn get(&self, id: ObjectId) -> Object<'a> {
        self.objects[id.0 as usize]
    }

    pub(crate) fn items(&self, items: Items) -> &[ObjectId] {
        &self.items[items.start as usize..][..items.len as usize]
    }

    /// The fields of `id`, if it is a code object.
    pub(crate) fn code(&self, id: ObjectId) -> Option<&RawCode> {
        match self.get(id) {
            Object::Code(index) => Some(&self.codes[index as usize]),
            _ => None,
        }
    }
}

/// Reads the code object that starts at `bytes[start]`, as Python 3.`minor` wrote it.
pub(crate) fn read_code(
    bytes: &[u8],
    start: usize,
    minor: u8,
) -> Result<(Objects<'_>, RawCode), Error> {
    let mut reader = Reader {
        bytes,
        position: start,
        minor,
        objects: Objects::default(),
        references: Vec::new(),
        pending: Vec::new(),
        depth: 0,
    };
    if u32::try_from(bytes.len()).is_err() {
        return Err(*reader.corrupt("the data is larger than 4 GiB"));
    }
    reader.objects.objects.reserve(bytes.len() / 16);
    let root = reader.object().map_err(|error| *error)?;
    match reader.objects.code(root) {
        Some(&code) => Ok((reader.objects, code)),
        None => Err(Error::Corrupt { position: start, problem: "expected a code object".into() }),
    }
}

type Result<T, E = Box<Error>> = std::result::Result<T, E>;

struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    minor: u8,
    objects: Objects<'a>,
    /// What each back reference names; `None` while that object is still being read.
    references: Vec<Option<ObjectId>>,
    /// The items of the containers that are being read.
    pending: Vec<ObjectId>,
    depth: usize,
}

impl<'a> Reader<'a> {
    #[cold]
    fn corrupt(&self, problem: impl Into<String>) -> Box<Error> {
        Box::new(Error::Corrupt { position: self.position, problem: problem.into() })
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.check_length(count)?;
        let taken = &self.rest()[..count];
        self.position += count;
        Ok(taken)
    }

    fn check_length(&self, declared: usize) -> Result<()> {
        let left = self.rest().len();
        if declared > left {
            return Err(self.corrupt(format!(
                "the data ends too soon: a length of {declared} is declared and {left} bytes remain"
            )));
        }
        Ok(())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let Some(&array) = self.rest().first_chunk() else {
            return Err(self.corrupt("the data ends too soon"));
        };
        self.position += N;
        Ok(array)
    }

    fn short_length(&mut self) -> Result<usize> {
        Ok(usize::from(self.array::<1>()?[0]))
    }

    fn word(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn length(&mut self) -> Result<usize> {
        Ok(self.word()? as usize)
    }

    fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    fn float(&mut self) -> Result<f64> {
        self.array().map(f64::from_le_bytes)
    }

    fn object(&mut self) -> Result<ObjectId> {
        let [tag] = self.array()?;
        let object = match tag & !FLAG_REF {
            b'r' => return self.reference(),
            // Singletons take no reference index, whatever their flag says.
            b'N' => return Ok(self.add(Object::None)),
            b'.' => return Ok(self.add(Object::Ellipsis)),
            b'T' => return Ok(self.add(Object::Bool(true))),
            b'F' => return Ok(self.add(Object::Bool(false))),
            b'S' => return Ok(self.add(Object::Other("type"))),
            b'i' => Object::Int(self.word()?.cast_signed()),
            b'l' => self.long()?,
            b'g' => Object::Float(self.float()?),
            b'y' => Object::Complex(self.float()?, self.float()?),
            b's' => Object::Bytes(self.sized()?),
            b'u' | b't' | b'a' | b'A' => Object::Str(self.sized()?),
            b'z' | b'Z' => {
                let length = self.short_length()?;
                Object::Str(self.take(length)?)
            }
            _ => return self.container(tag),
        };
        let id = self.add(object);
        if tag & FLAG_REF != 0 {
            self.references.push(Some(id));
        }
        Ok(id)
    }

    fn add(&mut self, object: Object<'a>) -> ObjectId {
        self.objects.objects.push(object);
        ObjectId(self.objects.objects.len() as u32 - 1)
    }

    fn reference(&mut self) -> Result<ObjectId> {
        let index = self.length()?;
        match self.references.get(index) {
            Some(&Some(id)) => Ok(id),
            Some(None) => Err(self.corrupt("a cyclic reference: an object contains itself")),
            None => Err(self.corrupt(format!("a reference to object {index}, which is not there"))),
        }
    }

    fn long(&mut self) -> Result<Object<'a>> {
        let count = self.word()?.cast_signed();
        let digits = self.take((count.unsigned_abs() as usize).saturating_mul(2))?;
        if digits.chunks_exact(2).any(|digit| digit[1] >= 0x80) {
            return Err(self.corrupt("a digit of an integer is out of range"));
        }
        Ok(Object::Long { negative: count < 0, digits })
    }

    fn container(&mut self, tag: u8) -> Result<ObjectId> {
        // A container takes its reference index before its children take theirs.
        let reserved = (tag & FLAG_REF != 0).then(|| {
            self.references.push(None);
            self.references.len() - 1
        });
        if self.depth == MAX_DEPTH {
            return Err(self.corrupt(format!("objects are nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let object = crate::with_stack(|| self.contents(tag & !FLAG_REF))?;
        self.depth -= 1;
        let id = self.add(object);
        if let Some(index) = reserved {
            self.references[index] = Some(id);
        }
        Ok(id)
    }

    fn contents(&mut self, kind: u8) -> Result<Object<'a>> {
        Ok(match kind {
            b')' => {
                let length = self.short_length()?;
                Object::Tuple(self.items(length)?)
            }
            b'(' => Object::Tuple(self.counted_items()?),
            b'>' => Object::FrozenSet(self.counted_items()?),
            b':' => Object::Slice(self.items(3)?),
            b'}' => Object::FrozenDict(self.pairs()?),
            b'[' => self.counted_items().map(|_| Object::Other("list"))?,
            b'<' => self.counted_items().map(|_| Object::Other("set"))?,
            b'{' => self.pairs().map(|_| Object::Other("dict"))?,
            b'c' => {
                let code = self.code()?;
                self.objects.codes.push(code);
                Object::Code(self.objects.codes.len() as u32 - 1)
            }
            _ => {
                self.position -= 1;
                return Err(self.corrupt(format!("unknown type code {kind:#04x}")));
            }
        })
    }

    fn counted_items(&mut self) -> Result<Items> {
        let length = self.length()?;
        self.items(length)
    }

    fn items(&mut self, length: usize) -> Result<Items> {
        self.check_length(length)?;
        let first = self.pending.len();
        for _ in 0..length {
            let item = self.object()?;
            self.pending.push(item);
        }
        Ok(self.collect_from(first))
    }

    fn pairs(&mut self) -> Result<Items> {
        let first = self.pending.len();
        while self.rest().first() != Some(&b'0') {
            let pair = [self.object()?, self.object()?];
            self.pending.extend(pair);
        }
        self.position += 1;
        Ok(self.collect_from(first))
    }

    fn collect_from(&mut self, first: usize) -> Items {
        let start = self.objects.items.len() as u32;
        let len = (self.pending.len() - first) as u32;
        self.objects.items.extend(self.pending.drain(first..));
        Items { start, len }
    }

    fn code(&mut self) -> Result<RawCode> {
        let unified = self.minor >= 11;
        let [arg_count, positional_only_count, keyword_only_count] =
            [self.word()?, self.word()?, self.word()?];
        if !unified {
            let _local_count = self.word()?;
        }
        Ok(RawCode {
            arg_count,
            positional_only_count,
            keyword_only_count,
            stack_size: self.word()?,
            flags: self.word()?,
            bytecode: self.object()?,
            constants: self.object()?,
            names: self.object()?,
            variables: if unified {
                RawVariables::Unified { names: self.object()?, kinds: self.object()? }
            } else {
                RawVariables::Separate {
                    locals: self.object()?,
                    frees: self.object()?,
                    cells: self.object()?,
                }
            },
            filename: self.object()?,
            name: self.object()?,
            qualname: unified.then(|| self.object()).transpose()?,
            first_line: self.word()?,
            line_table: self.object()?,
            exception_table: unified.then(|| self.object()).transpose()?,
        })
    }
}
