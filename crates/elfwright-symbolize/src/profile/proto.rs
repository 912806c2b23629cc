//! The tags in pprof's `profile.proto` of the fields that we read or write, by message.

pub(super) mod profile {
    pub(crate) const MAPPING: u64 = 3;
    pub(crate) const LOCATION: u64 = 4;
    pub(crate) const FUNCTION: u64 = 5;
    pub(crate) const STRING: u64 = 6;
    pub(crate) const TIME_NANOS: u64 = 9;
}

pub(super) mod mapping {
    pub(crate) const ID: u64 = 1;
    pub(crate) const START: u64 = 2;
    pub(crate) const LIMIT: u64 = 3;
    pub(crate) const FILE_OFFSET: u64 = 4;
    pub(crate) const FILE_NAME: u64 = 5;
    pub(crate) const BUILD_ID: u64 = 6;
    pub(crate) const HAS_FUNCTIONS: u64 = 7;
    pub(crate) const HAS_FILE_NAMES: u64 = 8;
    pub(crate) const HAS_LINE_NUMBERS: u64 = 9;
    pub(crate) const HAS_INLINE_FRAMES: u64 = 10;
}

pub(super) mod location {
    pub(crate) const MAPPING_ID: u64 = 2;
    pub(crate) const ADDRESS: u64 = 3;
    /// Repeated, with the innermost first.
    pub(crate) const LINE: u64 = 4;
}

pub(super) mod line {
    pub(crate) const FUNCTION_ID: u64 = 1;
    pub(crate) const LINE: u64 = 2;
    pub(crate) const COLUMN: u64 = 3;
}

pub(super) mod function {
    pub(crate) const ID: u64 = 1;
    pub(crate) const NAME: u64 = 2;
    pub(crate) const SYSTEM_NAME: u64 = 3;
    pub(crate) const FILE_NAME: u64 = 4;
    pub(crate) const START_LINE: u64 = 5;
}
