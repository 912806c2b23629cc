//! The options that name a store.

use clap::builder::{OsStringValueParser, TypedValueParser};
use elfwright_store::{Credentials, Location, Store};

#[derive(clap::Args)]
pub(crate) struct StoreOptions {
    /// A folder, or s3://BUCKET/PREFIX with the usual AWS_* variables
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
    pub(crate) fn open(self) -> elfwright_store::Result<Store> {
        Store::new(self.store, self.credentials.validated())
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
