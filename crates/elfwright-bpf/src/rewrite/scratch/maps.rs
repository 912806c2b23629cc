//! The two maps, defined as libbpf wants them: by the debug info of a variable in `.maps`.

use super::ScratchLayout;
use crate::helpers::Helper;
use crate::ir::{Additions, Module, Snippet};

pub(super) struct Map {
    pub(super) name: &'static str,
    /// From `enum bpf_map_type`.
    kind: u64,
}

pub(super) const SLOTS: Map = Map { name: "elfwright_slots", kind: 6 };
pub(super) const BUSY: Map = Map { name: "elfwright_busy", kind: 2 };

/// Four pointers, one for each attribute.
const TYPE: &str = "[4 x i64]";

impl Map {
    /// The verifier wants the result tested, though a lookup in an array cannot fail.
    pub(super) fn look_up(&self, code: &mut Snippet, key: usize, if_null: &str) -> String {
        let (pointer, slot) = (code.address_type(), code.slot("read", 4));
        code.store("i32", key, &slot, 4);
        let (map_type, map) = (code.pointer_to(TYPE), format!("@{}", self.name));
        let value =
            code.call(Helper::MAP_LOOKUP_ELEM, &pointer, &[(&map_type, &map), (&pointer, &slot)]);
        code.jump_if(format_args!("eq {pointer} {value}, null"), if_null);
        value
    }

    fn define(&self, module: &Module, additions: &mut Additions, entries: usize, value_size: u64) {
        let Some(unit) = module.metadata.compile_unit() else { return };
        let mut add = |text| format!("!{}", additions.add_node(module, text));
        let int = add("!DIBasicType(name: \"int\", size: 32, encoding: DW_ATE_signed)".into());
        let attributes = [
            ("type", self.kind),
            ("max_entries", entries as u64),
            ("key_size", 4),
            ("value_size", value_size),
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
            "distinct !DICompositeType(tag: DW_TAG_structure_type, size: 256, elements: !{{{members}}})"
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
        if let Some(largest) = self.entries.values().map(|entry| entry.size).max() {
            SLOTS.define(module, additions, self.entries.len(), largest);
            BUSY.define(module, additions, self.claims.len(), 8);
        }
    }
}
