//! The layout of types on BPF. A type is kept as its text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Operand;
use super::scalar::{bits_of, float_size, is_pointer};
use super::syntax::split;

/// No real type nests deeper, and a damaged one may loop.
const MAX_NESTING: u8 = 64;
/// Nothing larger can be laid out without overflow, or has any use.
const MAX_SIZE: u64 = 1 << 40;

const POINTER_SIZE: u64 = 8;
/// That of `i128`.
const MAX_ALIGN: u64 = 16;

fn scalar_size(ty: &str) -> Option<u64> {
    if is_pointer(ty) {
        return Some(POINTER_SIZE);
    }
    bits_of(ty).map(|bits| bits.div_ceil(8)).or_else(|| float_size(ty))
}

#[derive(Default)]
pub(crate) struct Types<'a> {
    named: HashMap<&'a str, &'a str>,
    layouts: RefCell<HashMap<String, Option<Rc<TypeLayout>>>>,
}

struct TypeLayout {
    size: u64,
    align: u64,
    parts: Parts,
}

enum Parts {
    None,
    Elements(String),
    Fields(Vec<(u64, String)>),
}

impl<'a> Types<'a> {
    pub(super) fn add(&mut self, line: &'a str) {
        self.named.extend(line.split_once(" = type "));
    }

    /// With padding, as in an array.
    pub(crate) fn size_of(&self, ty: &str) -> Option<u64> {
        Some(self.layout(ty, 0)?.size)
    }

    /// The bytes that a load or a store of it covers.
    pub(crate) fn stored_size_of(&self, ty: &str) -> Option<u64> {
        bits_of(ty).map(|bits| bits.div_ceil(8)).or_else(|| self.size_of(ty))
    }

    /// What `getelementptr` adds to a pointer to `ty`.
    pub(crate) fn offset_of(&self, ty: &str, indices: &[i64]) -> Option<i64> {
        let (first, rest) = indices.split_first()?;
        let mut layout = self.layout(ty, 0)?;
        let mut offset = first.checked_mul(layout.size as i64)?;
        for &index in rest {
            let (start, inner) = match &layout.parts {
                Parts::None => return None,
                Parts::Elements(ty) => (index.checked_mul(self.size_of(ty)? as i64)?, ty),
                Parts::Fields(fields) => {
                    fields.get(index as usize).map(|(at, ty)| (*at as i64, ty))?
                }
            };
            (offset, layout) = (offset.checked_add(start)?, self.layout(inner, 0)?);
        }
        Some(offset)
    }

    /// The same for constant `leading` indices and one more.
    pub(crate) fn offset_after(&self, ty: &str, leading: &[Operand], last: i64) -> Option<i64> {
        let indices: Vec<_> =
            leading.iter().map(Operand::integer).chain([Some(last)]).collect::<Option<_>>()?;
        self.offset_of(ty, &indices)
    }

    fn layout(&self, ty: &str, depth: u8) -> Option<Rc<TypeLayout>> {
        if let Some(known) = self.layouts.borrow().get(ty) {
            return known.clone();
        }
        let body = self.named.get(ty).copied().unwrap_or(ty);
        let layout = if depth < MAX_NESTING { self.lay_out(body, depth + 1) } else { None };
        let layout = layout.filter(|layout| layout.size <= MAX_SIZE).map(Rc::new);
        self.layouts.borrow_mut().insert(ty.to_owned(), layout.clone());
        layout
    }

    fn lay_out(&self, ty: &str, depth: u8) -> Option<TypeLayout> {
        let between = |open: &str, close: &str| ty.strip_prefix(open)?.strip_suffix(close);
        if let Some(bytes) = scalar_size(ty) {
            let align = bytes.next_power_of_two().min(MAX_ALIGN);
            return Some(TypeLayout {
                size: bytes.next_multiple_of(align),
                align,
                parts: Parts::None,
            });
        }
        if let Some(fields) = between("<{", "}>").or_else(|| between("{", "}")) {
            let (mut size, mut align, mut placed) = (0u64, 1, Vec::new());
            for field in split(fields, b',') {
                let layout = self.layout(field, depth)?;
                let field_align = if ty.starts_with('<') { 1 } else { layout.align };
                let offset = size.next_multiple_of(field_align);
                placed.push((offset, field.to_owned()));
                size = Some(offset + layout.size).filter(|&size| size <= MAX_SIZE)?;
                align = align.max(field_align);
            }
            return Some(TypeLayout {
                size: size.next_multiple_of(align),
                align,
                parts: Parts::Fields(placed),
            });
        }
        let (count, element) =
            between("[", "]").or_else(|| between("<", ">"))?.split_once(" x ")?;
        let layout = self.layout(element, depth)?;
        let size = layout.size.checked_mul(count.parse().ok()?)?;
        Some(TypeLayout { size, align: layout.align, parts: Parts::Elements(element.to_owned()) })
    }
}
