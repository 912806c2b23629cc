//! What BTF's types say of maps, prototypes and relocated fields.

use super::{Btf, Relocation, kind};

/// No real type nests deeper, and a damaged one may loop.
const MAX_NESTING: usize = 64;
/// A member is a name, a type and an offset.
const WORDS_PER_MEMBER: usize = 3;

pub(super) struct Type {
    pub(super) kind: u32,
    pub(super) name: u32,
    pub(super) size_or_type: u32,
    /// What follows the common part: members, parameters, or an array's element and length.
    pub(super) words: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct MapDefinition {
    /// From `enum bpf_map_type`.
    pub(crate) kind: Option<u32>,
    pub(crate) value_size: Option<u64>,
}

/// A number, a pointer or an array of numbers in a struct.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) root: u32,
    /// The offset of its name among the strings.
    name: u32,
    pub(crate) is_array: bool,
    pub(crate) size: u64,
    /// The struct that it points to, if it does.
    pub(crate) pointee: Option<u32>,
}

impl Type {
    /// An array's element type and length.
    fn as_array(&self) -> Option<(u32, u32)> {
        let &[element, _, length] = &self.words[..] else { return None };
        (self.kind == kind::ARRAY).then_some((element, length))
    }

    /// The name and the type of each member.
    fn members(&self) -> impl Iterator<Item = (u32, u32)> {
        let is_record = matches!(self.kind, kind::STRUCT | kind::UNION);
        let words = if is_record { &self.words[..] } else { &[] };
        words.chunks_exact(WORDS_PER_MEMBER).map(|member| (member[0], member[1]))
    }
}

impl Btf {
    fn get(&self, id: u32) -> Option<&Type> {
        self.types.get((id as usize).checked_sub(1)?)
    }

    /// The type under any typedefs, qualifiers and tags, with its ID.
    fn bare(&self, mut id: u32) -> Option<(u32, &Type)> {
        for _ in 0..MAX_NESTING {
            let ty = self.get(id)?;
            match ty.kind {
                kind::TYPEDEF | kind::VOLATILE | kind::CONST | kind::RESTRICT | kind::TYPE_TAG => {
                    id = ty.size_or_type
                }
                _ => return Some((id, ty)),
            }
        }
        None
    }

    fn size_of(&self, mut id: u32) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..MAX_NESTING {
            let (_, ty) = self.bare(id)?;
            let Some((element, length)) = ty.as_array() else {
                return count.checked_mul(if ty.kind == kind::PTR {
                    8
                } else {
                    ty.size_or_type.into()
                });
            };
            (id, count) = (element, count.checked_mul(length.into())?);
        }
        None
    }

    fn declared_type(&self, name: &str) -> Option<&Type> {
        Some(self.bare(self.get(*self.declarations.get(name)?)?.size_or_type)?.1)
    }

    pub(crate) fn name_of(&self, id: u32) -> Option<&str> {
        str::from_utf8(self.string(self.get(id)?.name)?).ok()
    }

    pub(crate) fn name_of_field(&self, field: &Field) -> Option<&str> {
        str::from_utf8(self.string(field.name)?).ok()
    }

    /// For each parameter of a function, whether it is a pointer.
    pub(crate) fn pointer_parameters(&self, function: &str) -> Option<Vec<bool>> {
        let prototype = self.declared_type(function).filter(|it| it.kind == kind::FUNC_PROTO)?;
        let is_pointer =
            |&[_name, ty]: &[u32; 2]| self.bare(ty).is_some_and(|(_, it)| it.kind == kind::PTR);
        Some(prototype.words.as_chunks().0.iter().map(is_pointer).collect())
    }

    /// Whether any pointer has a tag, as one must that keeps its type in a map.
    pub(crate) fn has_type_tags(&self) -> bool {
        self.types.iter().any(|ty| ty.kind == kind::TYPE_TAG)
    }

    /// `__type(name, T)` is a pointer to `T`, and `__uint(name, N)` one to an array of `N`.
    pub(crate) fn map_definition(&self, map: &str) -> MapDefinition {
        let attribute = |wanted: &[u8]| {
            let mut members = self.declared_type(map)?.members();
            let (_, pointer) = members.find(|&(name, _)| self.string(name) == Some(wanted))?;
            Some(self.bare(pointer)?.1.size_or_type)
        };
        let number = |name| Some(self.bare(attribute(name)?)?.1.as_array()?.1);
        let by_type = attribute(b"value").and_then(|it| self.size_of(it));
        let value_size = by_type.or_else(|| number(b"value_size").map(u64::from));
        MapDefinition { kind: number(b"type"), value_size: value_size.filter(|&size| size > 0) }
    }

    /// The field whose offset is relocated, if the verifier is sure to see it as it is declared. In a
    /// union it sees only the first member, so the others must be parts of that number.
    pub(crate) fn plain_field(&self, relocation: Relocation) -> Option<Field> {
        const BYTE_OFFSET: u32 = 0;
        let path = str::from_utf8(self.string(relocation.path)?).ok()?.strip_prefix("0:")?;
        let (root, mut ty) =
            self.bare(relocation.root).filter(|_| relocation.kind == BYTE_OFFSET)?;
        let (mut is_seen_as_number, mut name) = (false, 0);
        for index in path.split(':') {
            let index: u32 = index.parse().ok()?;
            let part;
            (name, part) = match ty.as_array() {
                Some((element, length)) => (index < length).then_some((0, element))?,
                None if ty.kind == kind::UNION && index > 0 => {
                    let (_, first) = self.bare(ty.members().next()?.1)?;
                    is_seen_as_number =
                        first.kind == kind::INT && first.size_or_type == ty.size_or_type;
                    ty.members().nth(index as usize).filter(|_| is_seen_as_number)?
                }
                None => ty.members().nth(index as usize)?,
            };
            ty = self.bare(part)?.1;
        }
        let number =
            Field { root, name, is_array: false, size: ty.size_or_type.into(), pointee: None };
        match ty.kind {
            kind::INT | kind::ENUM | kind::ENUM64 => Some(number),
            kind::PTR if !is_seen_as_number => {
                let pointee = self.bare(ty.size_or_type).filter(|(_, it)| it.kind == kind::STRUCT);
                Some(Field { size: 8, pointee: pointee.map(|(id, _)| id), ..number })
            }
            _ => {
                let (element, length) = ty.as_array()?;
                let (_, element) = self.bare(element).filter(|(_, it)| it.kind == kind::INT)?;
                let size = u64::from(element.size_or_type) * u64::from(length);
                Some(Field { is_array: true, size, ..number })
            }
        }
    }
}
