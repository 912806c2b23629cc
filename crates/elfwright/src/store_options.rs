//! The options that name a store.

use clap::builder::{OsStringValueParser, TypedValueParser};
use elfwright_store::{Credentials, Error, Location, Store, StoreFault};

use crate::terminal::wrong_call;

#[derive(clap::Args)]
pub(crate) struct StoreOptions {
    /// A folder, or s3://BUCKET/PREFIX with the usual AWS_* variables. For `publish` also a
    /// server, https://HOST, with its token in ELFWRIGHT_TOKEN
    #[arg(long, value_name = "STORE", value_parser = location())]
    store: Location,

    #[command(flatten)]
    credentials: CredentialOptions,
}

#[derive(clap::Args)]
pub(crate) struct CredentialOptions {
    /// Ask the cloud metadata service for S3 credentials, if the environment names none
    #[arg(long)]
    instance_credentials: bool,
}

pub(crate) fn location() -> impl TypedValueParser<Value = Location> {
    OsStringValueParser::new().try_map(Location::try_from)
}

impl StoreOptions {
    /// A folder or a bucket.
    pub(crate) fn open(self) -> elfwright_store::Result<Store> {
        if self.store.is_server() {
            wrong_call(format_args!("{}: {}", self.store, StoreFault::OnlyUploads));
        }
        self.open_to_publish()
    }

    /// The same, or a server.
    pub(crate) fn open_to_publish(self) -> elfwright_store::Result<Store> {
        match Store::new(self.store, self.credentials.validated()) {
            Err(error @ Error::Store { fault: StoreFault::NoToken, .. }) => wrong_call(error),
            opened => opened,
        }
    }
}

impl CredentialOptions {
    pub(crate) fn validated(&self) -> Credentials {
        if self.instance_credentials {
            Credentials::EnvironmentOrInstance
        } else {
            Credentials::Environment
        }
    }
}
