//! Intel HEX and S-records: what is read must be written, and read back the same.
#![no_main]

use elfwright_elf::{ByteOrder, Class, Data, Elf, Encoding, Padding, Platform, RawFormat, abi};

const PLATFORM: Platform = Platform {
    encoding: Encoding { class: Class::Elf64, byte_order: ByteOrder::Big },
    machine: abi::EM_NONE,
    os_abi: abi::ELFOSABI_NONE,
    flags: abi::FileFlags(0),
};

/// The entry point, and each byte with its address.
fn image(elf: &Elf) -> (u64, Vec<(u64, u8)>) {
    let stretches = elf.sections().map(|(_, it)| (it.address..).zip(it.read().unwrap().to_vec()));
    let mut bytes: Vec<_> = stretches.flatten().collect();
    bytes.sort_unstable();
    (elf.header().entry, bytes)
}

/// A mutation would hardly ever get past the checksum.
fn with_checksums(text: &[u8]) -> Vec<u8> {
    let complete = |line: &[u8]| {
        let (start, sum) = if line.starts_with(b":") { (1, 0u8) } else { (2, 0xff) };
        let bytes = hex::decode(line.get(start..).unwrap_or_default()).unwrap_or_default();
        let checksum = bytes.into_iter().fold(sum, u8::wrapping_sub);
        [line, format!("{checksum:02X}\n").as_bytes()].concat()
    };
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).flat_map(complete).collect()
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let read = |data: Data| Elf::from_hex_records(&data, PLATFORM);
    let _ = read(text.to_vec().into());
    let Ok(elf) = read(with_checksums(text).into()) else { return };
    Elf::parse(elf.clone().into_plan().unwrap().into_data().unwrap()).unwrap();

    // As with GNU, shorter records would cut the entry point to the width of their addresses.
    let s_records = RawFormat::SRecords { name: Vec::new(), record_len: 16, force_s3: true };
    for format in [RawFormat::IntelHex, s_records] {
        if let Ok(plan) = elf.clone().into_raw_plan(&format, Padding::default()) {
            assert_eq!(image(&read(plan.into_data().unwrap()).unwrap()), image(&elf), "{format:?}");
        }
    }
});
