//! CO-RE relocations. By now each is a load of a global named `llvm.TYPE:KIND:VALUE$PATH`, which
//! the back end turns into a constant for libbpf to patch.

use crate::ir::{Additions, Edits, Function, Module, Node, Op, Operand, Snippet};

/// The numbers of `enum bpf_core_relo_kind`.
#[derive(Clone, Copy)]
pub(super) enum RelocationKind {
    ByteOffset = 0,
    ByteSize = 1,
    LeftShift = 4,
    RightShift = 5,
    TypeSize = 9,
}

/// The relocation of a field's offset.
#[derive(Clone, Copy)]
pub(super) struct FieldAccess<'a> {
    type_name: &'a str,
    /// As it was compiled.
    pub(super) offset: i64,
    /// Indices: into an array of the root type, then of members and elements.
    path: &'a str,
    pub(super) root: Node<'a>,
    definition: &'a str,
}

/// Where a path ends.
pub(super) struct Field<'a> {
    /// As C spells it, such as `f_path.mnt`.
    pub(super) name: String,
    pub(super) ty: Node<'a>,
    /// Absent if it is an element of an array.
    pub(super) member: Option<Node<'a>>,
    /// In bits from the root.
    pub(super) position: u64,
}

impl<'a> FieldAccess<'a> {
    /// The relocation that `offset` is the value of.
    pub(super) fn giving(
        module: &'a Module,
        function: &'a Function,
        offset: &Operand,
    ) -> Option<Self> {
        let Op::Load { address } = function.definition(offset)? else { return None };
        let name = address.global()?;
        let (rest, path) = name.strip_prefix("@\"llvm.")?.strip_suffix('"')?.rsplit_once('$')?;
        let [value, kind, type_name] = rest.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let global = module
            .globals
            .get(name)
            .filter(|_| kind.parse() == Ok(RelocationKind::ByteOffset as u8))?;
        let root = module.metadata.get(global.attachment("!llvm.preserve.access.index")?)?;
        Some(Self {
            type_name,
            offset: value.parse().ok()?,
            path,
            root,
            definition: global.definition,
        })
    }

    /// The relocation that is all that a `getelementptr` adds. With typed pointers, indices that
    /// lead to a first byte may come before it.
    pub(super) fn in_indices(
        module: &'a Module,
        function: &'a Function,
        indices: &[Operand],
    ) -> Option<Self> {
        let (last, leading) = indices.split_last()?;
        Self::giving(module, function, last)
            .filter(|_| leading.iter().all(|it| it.integer() == Some(0)))
    }

    /// The relocation that leads to `address`.
    pub(super) fn leading_to(
        module: &'a Module,
        function: &'a Function,
        address: &'a Operand,
    ) -> Option<Self> {
        let (_, offset) = passed_through(function, address)?;
        Self::giving(module, function, offset)
    }

    pub(super) fn field(&self) -> Option<Field<'a>> {
        let mut indices =
            self.path.split(':').map(|index| index.parse::<u32>().ok().map(u64::from));
        let bits = |ty: Node| Some(ty.bare()?.integer("size"));
        let position = indices.next()??.checked_mul(bits(self.root)?)?;
        let mut field = Field { name: String::new(), ty: self.root, member: None, position };
        while let Some(index) = indices.next() {
            let holder = field.ty.bare()?;
            let start = if holder.is_record() {
                let member = holder.element(index? as usize)?;
                field.name.extend(member.name().map(|name| format!(".{name}")));
                (field.ty, field.member) = (member.child("baseType")?, Some(member));
                member.integer("offset")
            } else {
                let mut flat = index?;
                field.name += &format!("[{flat}]");
                for count in holder.dimensions().skip(1) {
                    let inner = indices.next()??;
                    field.name += &format!("[{inner}]");
                    flat = flat.checked_mul(count)?.checked_add(inner)?;
                }
                (field.ty, field.member) = (holder.child("baseType")?, None);
                flat.checked_mul(bits(field.ty)?)?
            };
            field.position = field.position.checked_add(start)?;
        }
        field.name = field.name.trim_start_matches('.').to_owned();
        Some(field)
    }

    /// Loads another fact about the same field or its root type. libbpf checks `value`, which is
    /// that fact as it was compiled.
    pub(super) fn load(
        &self,
        kind: RelocationKind,
        value: u64,
        module: &Module,
        additions: &mut Additions,
        code: &mut Snippet,
    ) -> String {
        let path = if matches!(kind, RelocationKind::TypeSize) { "0" } else { self.path };
        let name = format!("@\"llvm.{}:{}:{value}${path}\"", self.type_name, kind as u8);
        let definition = match module.globals.get(&*name) {
            Some(global) => global.definition,
            None => additions.globals.entry(name.clone()).or_insert_with(|| self.definition.into()),
        };
        let ty = if definition.contains("global i32") { "i32" } else { "i64" };
        let loaded = code.value(format_args!("load {ty}, {} {name}", code.pointer_to(ty)));
        code.convert(&loaded, ty, "i64")
    }
}

/// The base and the offset that `address` is made of, if it has the form that clang gives to a relocated field.
pub(super) fn passed_through<'a>(
    function: &'a Function,
    address: &'a Operand,
) -> Option<(&'a Operand, &'a Operand)> {
    let Op::Call(call) = function.definition(function.uncast(address))? else { return None };
    let passed = call.arguments.get(1).filter(|_| is_passthrough(call.name()))?;
    let Op::Offset { base, indices, .. } = function.definition(function.uncast(passed))? else {
        return None;
    };
    Some((base, indices.last()?))
}

/// These return their second argument. They keep the optimiser from merging relocations.
pub(super) fn is_passthrough(callee: &str) -> bool {
    callee.starts_with("llvm.bpf.passthrough")
}

/// Where one relocation serves both a field access and `bpf_core_field_offset`, clang 14 loads it
/// at two widths, and prints IR that it cannot read back.
pub(super) fn repair_loads(function: &Function, edits: &mut Edits) {
    for (index, load) in function.instructions.iter().enumerate() {
        if let Op::Load { address } = &load.op
            && address.text.starts_with("@\"llvm.")
            && address.ty.strip_suffix('*').is_some_and(|pointee| pointee != load.ty)
        {
            let (ty, typed) = (&load.ty, format!("{} {}", address.ty, address.text));
            let repaired = load.text.replace(&typed, &format!("{ty}* bitcast ({typed} to {ty}*)"));
            edits.replacements.insert(index, vec![repaired]);
        }
    }
}
