//! Turns loads through kernel and user pointers into probe reads.

use super::Pass;
use super::co_re::{Field, FieldAccess, RelocationKind};
use super::probes::{Extent, Probe, Reading};
use crate::ir::{Operand, Snippet, bits_of};
use crate::{Code, Thousands};

/// The time that LLVM takes to schedule a block grows with the square of the calls in it.
const MAX_READS_IN_BLOCK: usize = 32;

/// An integer field, and how it lies in the bytes that libbpf would have it read from.
struct Integer {
    bytes: u64,
    /// The bits before it in those bytes, in memory order, and its own.
    skipped: u64,
    bits: u64,
    is_signed: bool,
    /// For a bitfield, how far up in the loaded word clang's own shifts and masks expect it.
    expected_shift: Option<u64>,
}

impl Pass<'_> {
    pub(super) fn load(&mut self, index: usize, address: &Operand) {
        let (module, load) = (&self.rewriter.module, self.instruction(index));
        let Some(size) = module.types.stored_size_of(&load.ty) else { return };
        self.check_tracepoint_header(index, address);
        self.check_initial_pointer(index, address);
        let Reading::Probed(probe) = self.reading(index, address, Extent::Load(size)) else {
            return;
        };
        let access = FieldAccess::leading_to(module, self.function, address);
        let field = access.and_then(|access| access.field());

        let mut code = self.code(index);
        let (buffer, source) = (code.slot("read", size), code.address(address));
        let integer =
            field.as_ref().and_then(|field| Integer::of(field, &load.ty, module.is_big_endian));
        if let Some((access, integer)) = access.zip(integer) {
            let value = self.read_integer(&mut code, probe, [&buffer, &source], access, &integer);
            code.define(load, &value, "i64");
        } else {
            probe.emit(&mut code, &buffer, &size.to_string(), &source);
            let value = code.load(&load.ty, &buffer, 8);
            code.emit(format_args!("{} = freeze {} {value}", load.name, load.ty));
        }
        self.reads_in_block += 1;
        if self.reads_in_block.is_multiple_of(MAX_READS_IN_BLOCK) {
            code.end_block();
        }
        code.into_replacement(index, &mut self.edits);

        let what = match access.zip(field.filter(|field| !field.name.is_empty())) {
            Some((access, field)) => format!("`{}` of {}", field.name, access.root.type_name()),
            None => format!(
                "a load of {} {}",
                Thousands(size),
                if size == 1 { "byte" } else { "bytes" }
            ),
        };
        self.record_read(index, &what, probe);
    }

    pub(super) fn record_read(&mut self, index: usize, what: &str, probe: Probe) {
        let problem = format!("{what} is behind a pointer that the verifier cannot follow");
        let by_hand =
            "read it with BPF_CORE_READ, `bpf_probe_read_kernel` or `bpf_probe_read_user`";
        self.record(
            index,
            Code::ProbeRead,
            [problem, format!("it is read with {}", probe.name()), by_hand.into()],
        );
    }

    /// libbpf widens or narrows a direct load whose field has changed size, but cannot do that to
    /// a helper's argument. And clang's shifts for a bitfield hold only where it has not moved. So
    /// the size and both shifts are relocated too.
    fn read_integer(
        &mut self,
        code: &mut Snippet,
        probe: Probe,
        [buffer, source]: [&str; 2],
        access: FieldAccess,
        integer: &Integer,
    ) -> String {
        let module = &self.rewriter.module;
        let Integer { bytes, skipped, bits, is_signed, expected_shift } = *integer;
        let mut relocated = |kind, value, code: &mut Snippet| {
            access.load(kind, value, module, &mut self.output.additions, code)
        };

        code.store("i64", 0, buffer, 8);
        let size = relocated(RelocationKind::ByteSize, bytes, code);
        let (mut target, mut left) = (buffer.to_owned(), 64 - skipped - bits);
        if module.is_big_endian {
            let padding = code.value(format_args!("sub i64 8, {size}"));
            (target, left) = (code.offset(buffer, padding), (8 - bytes) * 8 + skipped);
        }
        probe.emit(code, &target, &size, source);
        let word = code.load("i64", buffer, 8);
        let (left, right) = (
            relocated(RelocationKind::LeftShift, left, code),
            relocated(RelocationKind::RightShift, 64 - bits, code),
        );
        let at_top = code.value(format_args!("shl i64 {word}, {left}"));
        let value = code.value(format_args!(
            "{} i64 {at_top}, {right}",
            if is_signed { "ashr" } else { "lshr" }
        ));
        expected_shift
            .map_or(value.clone(), |shift| code.value(format_args!("shl i64 {value}, {shift}")))
    }
}

impl Integer {
    /// Follows `bpf_core_calc_field_relo` in libbpf, which checks these figures.
    fn of(field: &Field, loaded_type: &str, is_big_endian: bool) -> Option<Self> {
        let (member, loaded) = (field.member?, bits_of(loaded_type).filter(|&bits| bits <= 64)?);
        let (is_signed, bits) = (field.ty.signedness()?, member.integer("size"));
        let mut bytes =
            Some(field.ty.bare()?.integer("size") / 8).filter(|it| matches!(it, 1 | 2 | 4 | 8))?;
        if !member.field("flags").is_some_and(|flags| flags.contains("DIFlagBitField")) {
            let whole = Self { bytes, skipped: 0, bits, is_signed, expected_shift: None };
            return (bits == loaded && bits == bytes * 8).then_some(whole);
        }
        while field.position % (bytes * 8) + bits > bytes * 8 {
            bytes = Some(bytes * 2).filter(|&bytes| bytes <= 8)?;
        }
        let in_storage = member.integer("offset").checked_sub(member.integer("extraData"))?;
        let from_top = loaded.checked_sub(in_storage + bits).filter(|_| bits > 0)?;
        let expected_shift = Some(if is_big_endian { from_top } else { in_storage });
        Some(Self { bytes, skipped: field.position % (bytes * 8), bits, is_signed, expected_shift })
    }
}
