use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use elfwright_debuginfo::{BuildIdAdvice, Skip};
use elfwright_elf::{Context, Printable};
use elfwright_symbolize::Reason;

use crate::{BuildId, Slot};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Each message says what to do instead, where there is a way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum Error {
    #[error(transparent)]
    Elf(#[from] elfwright_elf::Error),
    #[error(transparent)]
    DebugInfo(#[from] elfwright_debuginfo::Error),
    #[error("{}: {refusal}", Printable::path(path))]
    Refused { path: PathBuf, refusal: Refusal },
    #[error("{store}: {fault}")]
    Store { store: String, fault: StoreFault },
    #[cfg(feature = "client")]
    #[error(transparent)]
    Fetch(#[from] FetchFault),
    #[cfg(feature = "server")]
    #[error("{server}: {query}: {fault}")]
    Upstream { server: String, query: String, fault: FetchFault },
    #[error("{name}: {why}")]
    Setting { name: &'static str, why: String },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
}

/// Why a file was not published, or not all of it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum Refusal {
    #[error("it has no build ID to file it under; {0}")]
    NoBuildId(BuildIdAdvice),
    #[error("it has nothing to publish: {0}")]
    Unsuitable(Skip),
    #[error("it holds no file with debug info or names to publish")]
    NothingWithin,
    #[error("it has the name of a package, but is no deb, RPM, tar or zip that can be read")]
    NotAPackage,
    #[error("its build ID has {0} bytes; the limit is {max}", max = BuildId::MAX_LEN)]
    LongBuildId(usize),
    #[error(
        "the store has different content as the {slot} of build {id}, from {}; the first stays",
        Printable(first.as_bytes())
    )]
    Conflict { id: BuildId, slot: Slot, first: String },
    #[error("it is stored, but needs a file that is not; publish that too ({0})")]
    NoDwzFile(String),
    #[error(
        "it is stored without {count} of its sources, such as {}, which differs from the MD5 sum in its DWARF; publish it again with the sources that it was built from",
        Printable::path(first)
    )]
    OtherSources { count: usize, first: PathBuf },
    #[error(
        "it is stored without {count} of its sources, such as {}, which was modified after it was built; if only the dates have changed, pass --ignore-source-dates",
        Printable::path(first)
    )]
    NewerSources { count: usize, first: PathBuf },
    #[error(
        "it is stored without {count} of its sources, such as {}, whose functions are not on the lines that its DWARF gives; publish it again with the sources that it was built from, or pass --ignore-source-dates",
        Printable::path(first)
    )]
    MovedSources { count: usize, first: PathBuf },
    #[error("its lines would be incomplete: {0}")]
    Incomplete(Reason),
    #[error("{0}")]
    Unreadable(Reason),
    #[error(
        "its .lld_repro section is loaded with the program, so the executable cannot be stored without it"
    )]
    LoadedReproducer,
}

/// Why a store cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum StoreFault {
    #[error(
        "no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or pass --instance-credentials to ask the cloud metadata service"
    )]
    NoCredentials,
    #[error("AWS_ENDPOINT_URL must start with http:// or https://, and hold no user or password")]
    BadEndpoint,
    #[error("its layout has version {0}; use a newer elfwright")]
    NewerLayout(String),
    #[error("it is no store: nothing has been published to it")]
    NotAStore,
    #[error("a server only takes uploads; name the folder or the bucket that it serves")]
    OnlyUploads,
    #[error("it takes no uploads; start `elfwright serve` with --upload-token-file")]
    NoUploads,
    #[error("uploading needs a token of printable ASCII; set ELFWRIGHT_TOKEN")]
    NoToken,
    #[error("the token is never sent to another machine over plain HTTP; use https://")]
    PlainHttp,
    #[error(
        "the file has {size} bytes, and the server takes {max_size}; raise its --max-upload-size, or use --keep lines"
    )]
    TooLargeToUpload { size: u64, max_size: u64 },
    #[error("{0}")]
    Server(String),
    #[error("this process was held up for too long to go on safely; run it again")]
    HeldUp,
    #[error("this program was built without the `client` feature of elfwright-store")]
    BuiltWithoutClient,
    #[error("the store has gone away")]
    Gone,
    #[error("{key} is damaged: {why}")]
    Damaged { key: String, why: String },
    #[error("{key}: {cause}")]
    File { key: String, cause: io::Error },
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("this program was built without the `s3` feature of elfwright-store")]
    BuiltWithoutS3,
    #[cfg(feature = "s3")]
    #[error("{}", with_causes(.0))]
    Objects(Box<object_store::Error>),
}

/// Why a server or a bucket gave no file.
#[cfg(feature = "client")]
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is explained by its message")]
pub enum FetchFault {
    #[error("no answer in {:.0?}; DEBUGINFOD_TIMEOUT sets how long to wait", .0)]
    Silent(std::time::Duration),
    #[error("no connection in {:.0?}; DEBUGINFOD_TIMEOUT sets how long to wait", .0)]
    Unreachable(std::time::Duration),
    #[error(
        "not asked, as ima:enforcing wants signatures, which elfwright cannot check; put ima:ignore before its URL to do without"
    )]
    Unverified,
    #[error("it sent Content-Encoding {0}, which is none of gzip, deflate and zstd")]
    UnknownEncoding(String),
    #[error("cannot decode what it sent: {0}")]
    Undecodable(io::Error),
    #[error("not asked, as it has failed to answer in the last minute")]
    LeftAlone,
    #[error("the download took more than DEBUGINFOD_MAXTIME")]
    TooSlow,
    #[error("the file is larger than {0} bytes; DEBUGINFOD_MAXSIZE sets the limit")]
    TooLarge(u64),
    #[error("it sent a file with another build ID")]
    WrongBuildId,
    #[error("it sent a damaged file: {0}")]
    Damaged(String),
    #[error("it answered {0}")]
    Status(reqwest::StatusCode),
    #[error("{}", with_causes(.0))]
    Http(reqwest::Error),
    #[error("there is no folder for the cache; set DEBUGINFOD_CACHE_PATH")]
    NoCache,
}

/// HTTP errors keep what matters, such as "connection refused", at the end of their chain.
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |error| error.source());
    let text = match (error.to_string(), causes.last().map(ToString::to_string)) {
        (text, Some(cause)) if !text.contains(&cause) => format!("{text}: {cause}"),
        (text, _) => text,
    };
    Printable(text.as_bytes()).to_string()
}

#[cfg(feature = "s3")]
impl From<object_store::Error> for StoreFault {
    fn from(error: object_store::Error) -> Self {
        Self::Objects(Box::new(error))
    }
}

#[cfg(feature = "client")]
impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        // A URL may hold a password.
        FetchFault::Http(error.without_url()).into()
    }
}

#[cfg(feature = "client")]
impl From<reqwest::Error> for StoreFault {
    fn from(error: reqwest::Error) -> Self {
        Self::Server(with_causes(&error.without_url()))
    }
}

impl Error {
    /// Whether the store has answered, with bytes that are wrong.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::Store { fault: StoreFault::Damaged { .. }, .. })
    }
}

impl Refusal {
    pub(crate) fn at(self, path: impl Into<PathBuf>) -> Error {
        Error::Refused { path: path.into(), refusal: self }
    }
}

/// A failed system call on a file. `action` completes "cannot ...".
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| elfwright_elf::Error::io(action, cause).in_file(path).into()
}
