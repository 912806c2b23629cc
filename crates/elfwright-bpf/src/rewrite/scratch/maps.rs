//! The maps, defined as libbpf wants them: by the debug info of a variable in `.maps`.

use super::layout::ScratchLayout;
use crate::helpers::Helper;
use crate::ir::{Additions, Module, Snippet};

pub(super) struct Map {
    pub(super) name: &'static str,
    /// From `enum bpf_map_type`.
    kind: u64,
    key_bits: u64,
    flags: u64,
}

const BPF_F_NO_PREALLOC: u64 = 1;

/// A per-CPU array. Its first entry counts what the runs on that CPU have reserved.
pub(super) const SLOTS: Map = Map { name: "elfwright_slots", kind: 6, key_bits: 32, flags: 0 };
/// A hash map, whose entries exist only while a run uses them.
pub(super) const SPARE: Map =
    Map { name: "elfwright_spare", kind: 1, key_bits: 64, flags: BPF_F_NO_PREALLOC };
/// An array.
pub(super) const BUSY: Map = Map { name: "elfwright_busy", kind: 2, key_bits: 32, flags: 0 };

/// The map costs 16 bytes for each while it is empty.
const SPARE_ENTRIES: u64 = 16_384;

/// Five pointers, one for each attribute.
const TYPE: &str = "[5 x i64]";

impl Map {
    /// The verifier wants the result tested, though a lookup in an array cannot fail.
    pub(super) fn look_up(&self, code: &mut Snippet, key: &str, if_null: &str) -> String {
        let (pointer, key) = (code.address_type(), self.key(code, key));
        let value = self.call(code, Helper::MAP_LOOKUP_ELEM, &pointer, &[(&pointer, &key)]);
        code.jump_if(format_args!("eq {pointer} {value}, null"), if_null);
        value
    }

    /// The address of a key that is given as an `i64`.
    pub(super) fn key(&self, code: &mut Snippet, key: &str) -> String {
        let (ty, slot) = (format!("i{}", self.key_bits), code.slot("read", 8));
        let key = code.convert(key, "i64", &ty);
        code.store(&ty, key, &slot, 8);
        slot
    }

    /// Calls a helper with this map before its other `arguments`.
    pub(super) fn call(
        &self,
        code: &mut Snippet,
        helper: Helper,
        result: &str,
        arguments: &[(&str, &str)],
    ) -> String {
        let (ty, map) = (code.pointer_to(TYPE), format!("@{}", self.name));
        code.call(helper, result, &[&[(&*ty, &*map)], arguments].concat())
    }

    fn define(&self, module: &Module, additions: &mut Additions, entries: u64, value_size: u64) {
        let Some(unit) = module.metadata.compile_unit() else { return };
        let mut add = |text| format!("!{}", additions.add_node(module, text));
        let int = add("!DIBasicType(name: \"int\", size: 32, encoding: DW_ATE_signed)".into());
        let attributes = [
            ("type", self.kind),
            ("max_entries", entries),
            ("key_size", self.key_bits / 8),
            ("value_size", value_size),
            ("map_flags", self.flags),
        ];
        // Each is `int (*name)[value]`, which is what `__uint(name, value)` expands to.
        let members = (0..).zip(attributes).map(|(index, (name, value))| {
            let array = add(format!(
                "!DICompositeType(tag: DW_TAG_array_type, baseType: {int}, size: {}, elements: !{{!DISubrange(count: {value})}})",
                value * 32
            ));
            let pointer = add(format!("!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {array}, size: 64)"));
            add(format!("!DIDerivedType(tag: DW_TAG_member, name: \"{name}\", baseType: {pointer}, size: 64, offset: {})", index * 64))
        });
        let members = members.collect::<Vec<_>>().join(", ");
        let record = add(format!(
            "distinct !DICompositeType(tag: DW_TAG_structure_type, size: 320, elements: !{{{members}}})"
        ));
        let variable = add(format!(
            "distinct !DIGlobalVariable(name: \"{}\", scope: !{}, type: {record}, isLocal: false, isDefinition: true)",
            self.name, unit.number
        ));
        let expression =
            add(format!("!DIGlobalVariableExpression(var: {variable}, expr: !DIExpression())"));
        let definition = format!(
            "dso_local global {TYPE} zeroinitializer, section \".maps\", align 8, !dbg {expression}"
        );
        additions.globals.insert(format!("@{}", self.name), definition);
    }
}

impl ScratchLayout {
    pub(in crate::rewrite) fn define_maps(&self, module: &Module, additions: &mut Additions) {
        let Some(largest) = self.frames.values().map(|frame| frame.size).max() else { return };
        SLOTS.define(module, additions, 1 + self.slots, largest);
        BUSY.define(module, additions, self.claims.len() as u64, 8);
        if self.claims.values().any(|claim| claim.may_allocate) {
            SPARE.define(module, additions, SPARE_ENTRIES, largest);
        }
    }
}
