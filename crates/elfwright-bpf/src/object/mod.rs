//! A BPF object as functions, with what each instruction refers to.

mod btf;
mod dwarf;
mod embedded;
mod encoding;
mod instruction;
mod references;

use std::collections::BTreeMap;

use btf::Relocation;
pub(crate) use btf::{Btf, Field, MapDefinition};
pub(crate) use dwarf::{FrameInfo, Variable, dwarf_file};
use elfwright_elf::{Definition, Elf, Section, SectionId, Symbol, SymbolTable, abi};
pub use embedded::{Found, find_objects};
pub(crate) use instruction::{Alu, Condition, Instruction, Operand, Operation, Width};

use crate::program_type::holds_programs;
use crate::wording::printable;
use crate::{Error, Result};

/// A byte in a section. A relocatable object has no other addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub(crate) section: SectionId,
    pub(crate) offset: u64,
}

pub(crate) struct Object {
    /// In order of address. A function's index here is its id.
    pub(crate) functions: Vec<Function>,
    pub(crate) globals: BTreeMap<Address, Global>,
    pub(crate) data_sections: BTreeMap<SectionId, DataSection>,
    pub(crate) btf: Option<Btf>,
    pub(crate) misplaced_constant: Option<MisplacedConstant>,
}

/// Clang 14 puts a named constant among the literals that may be merged, while its BTF says `.rodata`.
pub(crate) struct MisplacedConstant {
    pub(crate) name: String,
    /// Whether the object has a `.rodata` at all.
    pub(crate) has_rodata: bool,
}

/// A section that code may refer to.
#[derive(Clone, Copy)]
pub(crate) enum DataSection {
    Maps,
    /// They become the one value of a map.
    Variables {
        size: u64,
    },
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) section_name: String,
    pub(crate) address: Address,
    /// Whether the verifier checks it apart from its callers.
    pub(crate) is_global: bool,
    pub(crate) code: Vec<Instruction>,
    /// By instruction index.
    pub(crate) references: BTreeMap<usize, Reference>,
}

pub(crate) struct Global {
    pub(crate) name: String,
    pub(crate) size: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Reference {
    Function(usize),
    /// A function or a variable that the loader must find.
    Extern(String),
    Data(Address),
    /// Data that the loader may set and then freezes, so that the verifier knows its value.
    ReadOnly(Address),
    /// The instruction's constant is a CO-RE relocation.
    CoRe(Relocation),
}

impl Function {
    pub(crate) fn is_program(&self) -> bool {
        holds_programs(&self.section_name)
    }

    pub(crate) fn address_of(&self, index: usize) -> Address {
        Address { offset: self.address.offset + index as u64 * Instruction::SIZE, ..self.address }
    }

    /// The 64-bit constant whose halves are in the slots at `index` and after it.
    pub(crate) fn constant_at(&self, index: usize) -> i64 {
        let half = |index: usize| self.code.get(index).map_or(0, |slot| slot.imm);
        i64::from(half(index + 1)) << 32 | i64::from(half(index) as u32)
    }

    /// The functions that it calls or takes the address of, each with the instruction that does.
    pub(crate) fn callees(&self) -> impl Iterator<Item = (usize, usize)> {
        self.references.iter().filter_map(|(&index, reference)| match reference {
            Reference::Function(callee) => Some((index, *callee)),
            _ => None,
        })
    }
}

impl Object {
    pub(crate) fn read(elf: &Elf) -> Result<Self> {
        if !is_bpf(elf) {
            return Err(Error::NotBpf);
        }
        let symbols = elf.symbols()?;
        let mut object = Self {
            functions: read_functions(elf, &symbols)?,
            globals: read_globals(&symbols),
            data_sections: read_data_sections(elf),
            btf: Btf::read(elf)?,
            misplaced_constant: None,
        };
        object.misplaced_constant = object.find_misplaced_constant(elf);
        references::resolve(&mut object, elf, &symbols)?;
        Ok(object)
    }

    fn find_misplaced_constant(&self, elf: &Elf) -> Option<MisplacedConstant> {
        let rodata = elf.section_by_name(".rodata").map(|(id, _)| id);
        let mut missing = self.btf.as_ref()?.read_only.clone();
        for (_, global) in self.globals.iter().filter(|(at, _)| Some(at.section) == rodata) {
            missing.remove(&global.name);
        }
        let is_merged = |at: &Address| {
            elf.section(at.section).is_some_and(|it| it.flags.contains(abi::SHF_MERGE))
        };
        let (_, global) =
            self.globals.iter().find(|(at, it)| missing.contains(&it.name) && is_merged(at))?;
        Some(MisplacedConstant { name: global.name.clone(), has_rodata: rodata.is_some() })
    }

    /// The function that holds `address`, and the index of the instruction there.
    pub(crate) fn instruction_at(&self, address: Address) -> Option<(usize, usize)> {
        let id = self.functions.partition_point(|it| it.address <= address).checked_sub(1)?;
        let Function { address: start, code, .. } = &self.functions[id];
        let index = (address.offset.checked_sub(start.offset)? / Instruction::SIZE) as usize;
        (start.section == address.section && index < code.len()).then_some((id, index))
    }
}

/// Before BPF had a number, LLVM wrote its objects with no machine. Data that `objcopy` wraps has none
/// either, but has no code.
fn is_bpf(elf: &Elf) -> bool {
    let header = elf.header();
    let has_code = || elf.sections().any(|(_, section)| is_code(section));
    header.machine == abi::EM_BPF
        || (header.machine == abi::EM_NONE && header.kind == abi::ET_REL && has_code())
}

fn read_data_sections(elf: &Elf) -> BTreeMap<SectionId, DataSection> {
    let classify = |(id, section): (SectionId, &Section)| {
        let starts_with = |prefix: &str| section.name.starts_with(prefix.as_bytes());
        if starts_with(".maps") || starts_with("maps") {
            return Some((id, DataSection::Maps));
        }
        let has_variables = starts_with(".data") || starts_with(".bss");
        has_variables.then(|| (id, DataSection::Variables { size: section.content.size() }))
    };
    elf.sections().filter_map(classify).collect()
}

fn is_code(section: &Section) -> bool {
    section.flags.contains(abi::SHF_EXECINSTR) && section.kind == abi::SHT_PROGBITS
}

fn address_of(symbol: &Symbol) -> Option<Address> {
    match symbol.definition {
        Definition::Section(section) => Some(Address { section, offset: symbol.value }),
        Definition::Special(_) => None,
    }
}

fn read_functions(elf: &Elf, symbols: &SymbolTable) -> Result<Vec<Function>> {
    // Assembly often leaves a function's symbol without a type or a size.
    let starts_function =
        |it: &Symbol| it.kind == abi::STT_FUNC || (it.kind == abi::STT_NOTYPE && !it.is_local());
    // So did old versions of clang, even for a static one. Any better symbol replaces these.
    let starts_section = |it: &Symbol| {
        let name = symbols.name(it);
        it.kind == abi::STT_NOTYPE && it.value == 0 && !name.is_empty() && !name.starts_with(b"LBB")
    };
    let guessed = symbols.iter().filter(|(_, symbol)| starts_section(symbol));
    let starts: BTreeMap<_, _> = guessed
        .chain(symbols.iter().filter(|(_, symbol)| starts_function(symbol)))
        .filter_map(|(_, symbol)| Some((address_of(symbol)?, symbol)))
        .collect();
    let mut functions = Vec::new();
    for (id, section) in elf.sections().filter(|(_, section)| is_code(section)) {
        let (bytes, section_name) = (section.read()?, printable(&section.name));
        let at = |offset| Address { section: id, offset };
        let mut here = starts.range(at(0)..=at(u64::MAX)).peekable();
        if here.peek().is_none() && !bytes.is_empty() {
            let why = "it has code but no function symbols; strip BPF objects with -g only";
            return Err(Error::malformed(format_args!("section {section_name}"), why));
        }
        while let Some((&address, symbol)) = here.next() {
            let name = printable(symbols.name(symbol));
            let next = here.peek().map_or(bytes.len() as u64, |(next, _)| next.offset);
            let end = if symbol.size == 0 {
                next
            } else {
                next.min(symbol.value.saturating_add(symbol.size))
            };
            let code = bytes.get(address.offset as usize..end as usize);
            let (code, []) = code.unwrap_or(&[0]).as_chunks() else {
                let why = "it is not a whole number of instructions within its section";
                return Err(Error::malformed(format_args!("function {name}"), why));
            };
            let byte_order = elf.header().encoding.byte_order;
            functions.push(Function {
                name,
                section_name: section_name.clone(),
                address,
                is_global: !symbol.is_local() && symbol.other.visibility() == abi::STV_DEFAULT,
                code: code.iter().map(|bytes| Instruction::decode(*bytes, byte_order)).collect(),
                references: BTreeMap::new(),
            });
        }
    }
    Ok(functions)
}

fn read_globals(symbols: &SymbolTable) -> BTreeMap<Address, Global> {
    let global = |(_, symbol): (_, &Symbol)| {
        let address = address_of(symbol).filter(|_| symbol.kind == abi::STT_OBJECT)?;
        Some((address, Global { name: printable(symbols.name(symbol)), size: symbol.size }))
    };
    symbols.iter().filter_map(global).collect()
}
