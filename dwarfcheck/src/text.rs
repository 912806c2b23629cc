//! One table of strings for both files, so that equal strings have equal numbers.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;

/// A string in [`Texts`]. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Text(u32);

impl Text {
    pub(crate) fn is_empty(self) -> bool {
        self == Self::default()
    }
}

pub(crate) struct Texts {
    strings: Vec<Rc<[u8]>>,
    numbers: HashMap<Rc<[u8]>, Text>,
}

impl Texts {
    pub(crate) fn new() -> Self {
        let mut texts = Self { strings: Vec::new(), numbers: HashMap::default() };
        texts.add("");
        texts
    }

    pub(crate) fn add(&mut self, string: impl AsRef<[u8]>) -> Text {
        let string = string.as_ref();
        if let Some(&text) = self.numbers.get(string) {
            return text;
        }
        let (text, string) = (Text(self.strings.len() as u32), Rc::<[u8]>::from(string));
        self.strings.push(string.clone());
        self.numbers.insert(string, text);
        text
    }

    pub(crate) fn show(&self, text: Text) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.strings[text.0 as usize])
    }
}
