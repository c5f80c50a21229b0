//! Headers and marshalled data that are cut, corrupt or from elsewhere.

use anabranch_bytecode::{Error, lift_pyc, offsets};
use anabranch_ir::verify;

use crate::assemble::*;
use crate::{MINORS, fixture};

fn error_of(bytes: &[u8]) -> String {
    lift_pyc(bytes).expect_err("it is refused").to_string()
}

#[test]
fn another_version_is_named_with_the_supported_range() {
    for (magic, found) in [
        (62211_u16, "Python 2.7"),
        (3394, "Python 3.7"),
        (3570, "a pre-release of Python 3.13"),
        (3705, "Python 3.16"),
        (336, "an unknown interpreter (magic number 336)"),
    ] {
        let header = [&magic.to_le_bytes()[..], b"\r\n", &[0; 12]].concat();
        let expected = format!("bytecode from {found} is not supported, only CPython 3.8 to 3.15");
        assert_eq!(error_of(&header), expected);
    }
}

#[test]
fn other_files_are_not_taken_for_bytecode() {
    for bytes in [&b""[..], b"print('hello')\n"] {
        assert_eq!(lift_pyc(bytes).err(), Some(Error::NotPyc));
    }
    assert!(error_of(&[&fixture(12)[..16], b"N"].concat()).contains("expected a code object"));
}

#[test]
fn timestamp_and_hash_based_files_are_read_alike() {
    let mut bytes = fixture(12);
    let hash_based = lift_pyc(&bytes).unwrap().to_string();
    for flags in [0, 1] {
        bytes[4] = flags;
        assert_eq!(lift_pyc(&bytes).unwrap().to_string(), hash_based);
    }
    bytes[4] = 4;
    assert!(error_of(&bytes).contains("unknown header flags"));
}

#[test]
fn a_cut_file_says_so_wherever_it_is_cut() {
    for minor in [8, 15] {
        let bytes = fixture(minor);
        for length in (4..bytes.len()).step_by(29) {
            assert!(error_of(&bytes[..length]).contains(" ends "), "3.{minor} cut to {length}");
        }
    }
}

#[test]
fn a_changed_byte_gives_an_error_or_valid_ir() {
    let mut state = 0x9E37_79B9_7F4A_7C15_u64;
    let (mut lifted, mut refused) = (0, 0);
    for minor in MINORS {
        let original = fixture(minor);
        for _ in 0..60 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let mut bytes = original.clone();
            bytes[(state >> 40) as usize % original.len()] = (state >> 24) as u8;
            drop(offsets::from_pyc(&bytes));
            match lift_pyc(&bytes) {
                Ok(module) => lifted += module.walk().map(|it| verify(it).unwrap()).count().min(1),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(lifted > 50 && refused > 50, "{lifted} lifted, {refused} refused");
}

#[test]
fn declared_lengths_are_checked_before_anything_is_allocated() {
    for tag in *b"(>sul" {
        Assembly::returning(counted(tag, i32::MAX as usize, &[])).assert_refused("ends too soon");
    }
}

#[test]
fn references_must_name_a_finished_object() {
    Assembly::returning(counted(b'(' | FLAG_REF, 1, &reference(0))).assert_refused("cyclic");
    Assembly::returning(reference(7)).assert_refused("object 7, which is not there");
}

#[test]
fn constants_must_be_ones_that_a_compiler_makes() {
    Assembly::returning(counted(b'[', 0, &[])).assert_refused("is a list");
    Assembly::returning(sized(b'u', b"\xff")).assert_refused("not valid UTF-8");
    Assembly::returning(counted(b'l', 1, &[0, 0x80])).assert_refused("digit of an integer");
    Assembly::returning(b"?".to_vec()).assert_refused("unknown type code 0x3f");
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    let nested = |depth| Assembly::returning([b")\x01".repeat(depth), b"N".to_vec()].concat());
    let functions = (0..900).fold(Assembly::returning(b"N".to_vec()), |inner, _| Assembly {
        constants: vec![inner.bytes()],
        ..Assembly::new(12, &[(LOAD_CONST, 0), (MAKE_FUNCTION, 0), (RETURN_VALUE, 0)])
    });
    let work = move || {
        assert!(nested(200).lift().is_ok());
        nested(1000).assert_refused("a constant is nested 256 deep");
        nested(100_000).assert_refused("nested more than 2000 deep");
        assert_eq!(functions.lift().unwrap().walk().count(), 901);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn sharing_cannot_blow_up() {
    // Each level holds the one below twice: once written out, and once by reference.
    let mut constant = counted(b'(' | FLAG_REF, 0, &[]);
    let mut code = Assembly::returning(b"N".to_vec()).bytes();
    for level in (0..60).rev() {
        constant = counted(b'(' | FLAG_REF, 2, &[constant, reference(level + 1)].concat());
        code[0] |= FLAG_REF;
        let constants = vec![b"N".to_vec(), code, reference(level)];
        code = Assembly { constants, ..Assembly::returning(Vec::new()) }.bytes();
    }
    Assembly::returning(constant).assert_refused("a constant expands to far more");
    let bytes = [&fixture(12)[..16], &code].concat();
    assert!(error_of(&bytes).contains("expands to far more"));
    assert!(offsets::from_pyc(&bytes).is_err());
}
