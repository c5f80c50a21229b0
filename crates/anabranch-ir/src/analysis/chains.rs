//! Def-use and use-def chains, and what each block uses and defines.

use super::bit_set::BitSet;
use super::places::{Numbering, Place, Places};
use super::reaching::{Def, Reaching, numbers_of};
use super::solver::solve;
use crate::{Block, Function, Inst};

/// Links the definitions of one function to its uses, both ways.
///
/// A use is an instruction that names a variable to read, delete or capture it; or that has, as an
/// operand or an edge's argument, a value named after one. What other code reads is not a use.
#[derive(Clone, Debug)]
pub struct Chains {
    numbering: Numbering,
    definitions: Vec<Def>,
    /// For each instruction, the numbers of the definitions that it may read.
    reaching: Vec<BitSet>,
    /// Each place with each instruction that uses it, sorted.
    users: Vec<(Place, Inst)>,
    /// For each block, the places that it uses and those that it defines.
    blocks: Vec<[BitSet; 2]>,
}

impl Chains {
    /// Finds the chains of one function, but not of those nested in it.
    pub fn new(function: &Function) -> Self {
        let places = Places::new(function);
        let analysis = Reaching::new(&places);
        let solution = solve(function, &analysis).expect("there is no visit limit");
        let mut cursor = solution.cursor();
        let mut reaching = vec![BitSet::new(); function.inst_count()];
        let (mut users, mut blocks) = (Vec::new(), Vec::new());
        for block in function.blocks() {
            let parameters = function.block_parameters(block).iter();
            let mut defined: BitSet = parameters.map(|&value| places.index(value)).collect();
            let mut used = BitSet::new();
            for &inst in function.insts(block) {
                let results = function.results(inst);
                defined.extend(results.map(|result| places.index(result)));
                for place in places.read(inst).into_iter().chain(values_used(function, inst)) {
                    users.push((place, inst));
                    if !defined.contains(places.index(place)) {
                        used.insert(places.index(place));
                    }
                    let found = match (place, cursor.before(inst)) {
                        (_, None) => BitSet::new(),
                        (Place::Value(value), _) => analysis.origin(value).into_iter().collect(),
                        (_, Some(state)) => state.within(analysis.of(place)),
                    };
                    reaching[inst.index()].unite(&found);
                }
                defined.extend(places.written(inst).map(|(place, _)| places.index(place)));
            }
            blocks.push([used, defined]);
        }
        users.sort_unstable();
        users.dedup();
        let definitions = analysis.definitions.iter().map(|&(def, _)| def).collect();
        Self { numbering: places.numbering, definitions, reaching, users, blocks }
    }

    /// Every definition, place by place.
    pub fn definitions(&self) -> &[Def] {
        &self.definitions
    }

    /// The definitions of one place.
    pub fn definitions_of(&self, place: impl Into<Place>) -> &[Def] {
        &self.definitions[numbers_of(&self.definitions, place.into())]
    }

    /// Use to definitions: those that `inst` may read.
    pub fn reaching(&self, inst: Inst) -> impl Iterator<Item = Def> {
        self.reaching[inst.index()].iter().map(|number| self.definitions[number])
    }

    /// Definition to uses: the instructions that may read `def`.
    pub fn uses(&self, def: Def) -> impl Iterator<Item = Inst> {
        let number = numbers_of(&self.definitions, def.place).find(|&n| self.definitions[n] == def);
        let reads =
            move |inst: &Inst| number.is_some_and(|n| self.reaching[inst.index()].contains(n));
        self.users(def.place).filter(reads)
    }

    /// Every instruction that uses a variable, a name or a value, temporaries included.
    pub fn users(&self, place: impl Into<Place>) -> impl Iterator<Item = Inst> {
        let place = place.into();
        let first = self.users.partition_point(|&(other, _)| other < place);
        self.users[first..].iter().take_while(move |(it, _)| *it == place).map(|&(_, inst)| inst)
    }

    /// The places that a block uses before it defines them, temporaries included.
    pub fn used_in(&self, block: Block) -> impl Iterator<Item = Place> {
        self.blocks[block.index()][0].iter().map(|index| self.numbering.place(index))
    }

    /// The places that a block assigns or deletes, temporaries and its parameters included.
    pub fn defined_in(&self, block: Block) -> impl Iterator<Item = Place> {
        self.blocks[block.index()][1].iter().map(|index| self.numbering.place(index))
    }
}

/// An instruction's operands and, if it ends its block, the arguments of the edges.
fn values_used(function: &Function, inst: Inst) -> impl Iterator<Item = Place> {
    let block = function.block_of(inst);
    let edges = if function.terminator(block) == Some(inst) { function.edges(block) } else { &[] };
    let arguments = edges.iter().flat_map(|edge| function.arguments(edge));
    function.operands(inst).iter().chain(arguments).map(|&value| Place::Value(value))
}
