//! What DWARF's tags, attributes and languages mean to the rewriter.
#![expect(non_upper_case_globals, reason = "DWARF's own names")]

use gimli::constants::*;

/// The languages whose rules for names and types are known, so that their units can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    C,
    Cpp,
    Rust,
}

impl Language {
    pub(crate) fn of(code: DwLang) -> Option<Self> {
        match code {
            DW_LANG_C | DW_LANG_C89 | DW_LANG_C99 | DW_LANG_C11 | DW_LANG_C17 | DW_LANG_C23 => {
                Some(Self::C)
            }
            DW_LANG_C_plus_plus
            | DW_LANG_C_plus_plus_03
            | DW_LANG_C_plus_plus_11
            | DW_LANG_C_plus_plus_14
            | DW_LANG_C_plus_plus_17
            | DW_LANG_C_plus_plus_20
            | DW_LANG_C_plus_plus_23 => Some(Self::Cpp),
            DW_LANG_Rust => Some(Self::Rust),
            _ => None,
        }
    }
}

/// Whether it is a type that can be declared in one place and defined in another.
pub(crate) fn is_aggregate(tag: DwTag) -> bool {
    matches!(
        tag,
        DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_enumeration_type
    )
}

pub(crate) fn is_type(tag: DwTag) -> bool {
    is_aggregate(tag)
        || matches!(
            tag,
            DW_TAG_base_type
                | DW_TAG_unspecified_type
                | DW_TAG_typedef
                | DW_TAG_template_alias
                | DW_TAG_pointer_type
                | DW_TAG_reference_type
                | DW_TAG_rvalue_reference_type
                | DW_TAG_ptr_to_member_type
                | DW_TAG_const_type
                | DW_TAG_volatile_type
                | DW_TAG_restrict_type
                | DW_TAG_atomic_type
                | DW_TAG_array_type
                | DW_TAG_subroutine_type
        )
}

/// The access that an entry has if it names none, where that depends on what it is a member of.
#[inline]
pub(crate) fn default_access(member: DwTag, aggregate: DwTag, version: u16) -> Option<DwAccess> {
    let has_access = is_aggregate(member)
        || matches!(
            member,
            DW_TAG_member
                | DW_TAG_inheritance
                | DW_TAG_subprogram
                | DW_TAG_variable
                | DW_TAG_typedef
                | DW_TAG_imported_declaration
        );
    let access = if aggregate == DW_TAG_class_type { DW_ACCESS_private } else { DW_ACCESS_public };
    (has_access && version >= 3).then_some(access)
}

/// Whether the attribute holds an expression or a list of them.
fn is_location(name: DwAt) -> bool {
    matches!(
        name,
        DW_AT_location
            | DW_AT_frame_base
            | DW_AT_string_length
            | DW_AT_return_addr
            | DW_AT_segment
            | DW_AT_static_link
            | DW_AT_use_location
            | DW_AT_vtable_elem_location
    )
}

/// Whether an offset in the attribute leads to a location list.
pub(crate) fn has_location_list(name: DwAt) -> bool {
    is_location(name) || name == DW_AT_data_member_location
}

/// Whether it leads to a range list.
pub(crate) fn has_range_list(name: DwAt) -> bool {
    matches!(name, DW_AT_ranges | DW_AT_start_scope)
}

/// Whether `DW_FORM_data4` is an offset into another section, as it is before DWARF 4.
pub(super) fn is_offset_in_old_dwarf(name: DwAt) -> bool {
    is_location(name)
        || matches!(
            name,
            DW_AT_ranges
                | DW_AT_stmt_list
                | DW_AT_macro_info
                | DW_AT_macros
                | DW_AT_GNU_macros
                | DW_AT_GNU_locviews
                | DW_AT_GNU_addr_base
                | DW_AT_GNU_ranges_base
        )
}

/// Whether a block is an expression. Before DWARF 4 the form does not tell.
pub(super) fn is_block_an_expression(name: DwAt) -> Option<bool> {
    match name {
        DW_AT_const_value | DW_AT_discr_list | DW_AT_discr_value | DW_AT_default_value => {
            Some(false)
        }
        DW_AT_data_member_location
        | DW_AT_lower_bound
        | DW_AT_upper_bound
        | DW_AT_count
        | DW_AT_byte_size
        | DW_AT_bit_size
        | DW_AT_bit_offset
        | DW_AT_byte_stride
        | DW_AT_bit_stride
        | DW_AT_allocated
        | DW_AT_associated
        | DW_AT_data_location
        | DW_AT_rank
        | DW_AT_call_value
        | DW_AT_call_target
        | DW_AT_call_target_clobbered
        | DW_AT_call_data_location
        | DW_AT_call_data_value
        | DW_AT_GNU_call_site_value
        | DW_AT_GNU_call_site_data_value
        | DW_AT_GNU_call_site_target
        | DW_AT_GNU_call_site_target_clobbered => Some(true),
        _ => is_location(name).then_some(true),
    }
}

/// Whether a constant is a count or a code. The sign of any other may depend on its form.
#[inline]
pub(crate) fn is_plain_number(name: DwAt) -> bool {
    matches!(
        name,
        DW_AT_decl_file
            | DW_AT_decl_line
            | DW_AT_decl_column
            | DW_AT_call_file
            | DW_AT_call_line
            | DW_AT_call_column
            | DW_AT_high_pc
            | DW_AT_byte_size
            | DW_AT_bit_size
            | DW_AT_data_bit_offset
            | DW_AT_data_member_location
            | DW_AT_alignment
            | DW_AT_encoding
            | DW_AT_accessibility
            | DW_AT_virtuality
            | DW_AT_inline
            | DW_AT_defaulted
            | DW_AT_calling_convention
            | DW_AT_GNU_entry_view
            | DW_AT_GNU_discriminator
    )
}

/// Whether the attribute ties its entry to code or data in the program.
pub(crate) fn places_code(name: DwAt) -> bool {
    matches!(
        name,
        DW_AT_low_pc
            | DW_AT_high_pc
            | DW_AT_ranges
            | DW_AT_entry_pc
            | DW_AT_start_scope
            | DW_AT_location
            | DW_AT_frame_base
            | DW_AT_static_link
            | DW_AT_return_addr
            | DW_AT_call_pc
            | DW_AT_call_return_pc
            | DW_AT_call_all_calls
            | DW_AT_call_all_tail_calls
            | DW_AT_call_all_source_calls
            | DW_AT_GNU_all_call_sites
            | DW_AT_GNU_all_tail_call_sites
            | DW_AT_GNU_all_source_call_sites
            | DW_AT_GNU_locviews
            | DW_AT_GNU_entry_view
    )
}
