//! Walks the fields of a protobuf message without copying them.

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const WITH_LENGTH: u64 = 2;
const FIXED_32: u64 = 5;

/// One field. Of `number` and `content`, the one that its type lacks is zero or empty.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) tag: u64,
    pub(super) number: u64,
    pub(super) content: &'a [u8],
    /// All its bytes, with the key.
    pub(super) encoded: &'a [u8],
}

/// The fields of a message, up to the first that is cut short or of no known type.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl Fields<'_> {
    /// Whether all of the message is fields.
    pub(super) fn are_sound(mut self) -> bool {
        self.by_ref().for_each(drop);
        self.0.is_empty()
    }

    /// A number that is left out is zero.
    pub(super) fn number(self, tag: u64) -> u64 {
        self.filter(|field| field.tag == tag).last().map_or(0, |field| field.number)
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        let mut rest = self.0;
        let mut varint = || leb128::read::unsigned(&mut rest).ok();
        let key = varint()?;
        let (number, size) = match key & 7 {
            VARINT => (varint()?, 0),
            WITH_LENGTH => (0, usize::try_from(varint()?).ok()?),
            FIXED_64 => (0, 8),
            FIXED_32 => (0, 4),
            _ => return None,
        };
        let (content, rest) = rest.split_at_checked(size)?;
        let encoded = &self.0[..self.0.len() - rest.len()];
        self.0 = rest;
        Some(Field { tag: key >> 3, number, content, encoded })
    }
}

pub(super) fn put_content(message: &mut Vec<u8>, tag: u64, content: &[u8]) {
    put_varints(message, [tag << 3 | WITH_LENGTH, content.len() as u64]);
    message.extend(content);
}

pub(super) fn put_number(message: &mut Vec<u8>, tag: u64, number: u64) {
    if number != 0 {
        put_varints(message, [tag << 3 | VARINT, number]);
    }
}

fn put_varints(message: &mut Vec<u8>, numbers: [u64; 2]) {
    for number in numbers {
        leb128::write::unsigned(message, number).expect("writing to memory cannot fail");
    }
}
