//! A bucket, set up from the `AWS_*` variables.

mod lean;
mod slow_down;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential};
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, ClientOptions, RetryConfig, StaticCredentialProvider};
use rustix::fs::{MemfdFlags, memfd_create};
use slow_down::PatientConnector;

use super::bucket::Bucket;
use crate::http::prepare_tls;
use crate::{Credentials, StoreFault};

/// A client is waiting, so a failure must reach it while it still cares.
const RETRIES: usize = 4;
/// It counts from the first request, so it must leave room for a retry after `SILENCE`.
const RETRY_FOR: Duration = Duration::from_secs(150);
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
/// The longest wait for an answer, an uploaded part included, or for the next bytes of one.
const SILENCE: Duration = Duration::from_secs(60);

pub(super) fn connect(
    bucket: &str,
    prefix: &str,
    credentials: Credentials,
) -> Result<Bucket, StoreFault> {
    // A limit on the whole request would cut off long downloads.
    let client = ClientOptions::new()
        .with_timeout_disabled()
        .with_read_timeout(SILENCE)
        .with_connect_timeout(CONNECT_LIMIT);
    let retry =
        RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_FOR, ..Default::default() };
    let mut builder = AmazonS3Builder::new()
        .with_client_options(client)
        .with_retry(retry)
        .with_http_connector(PatientConnector)
        // Each request deletes one object, and some services lack the call for several.
        .with_config(Setting::DisableBulkDelete, "true");
    let token_file = container_token_file()?;
    if let Some(file) = &token_file {
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        builder = builder.with_config(Setting::ContainerAuthorizationTokenFile, path);
    }
    for (setting, value) in settings() {
        builder = builder.with_config(setting, value);
    }
    let get = |setting| builder.get_config_value(&setting);
    let has = |setting| get(setting).is_some();

    let has_keys = has(Setting::AccessKeyId) || has(Setting::SecretAccessKey);
    // These mirror the builder's own choices, the last of which is the metadata service.
    let is_named = has_keys
        || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn))
        || has(Setting::ContainerCredentialsRelativeUri)
        || (has(Setting::ContainerCredentialsFullUri)
            && has(Setting::ContainerAuthorizationTokenFile));
    let is_unsigned = get(Setting::SkipSignature).as_deref() == Some("true");
    let endpoint = get(Setting::S3Endpoint).or_else(|| get(Setting::Endpoint));

    // The client's errors quote the URL, so a password in it would be printed.
    let is_plain_url =
        |url: &str| url.starts_with("http") && url.contains("://") && !url.contains('@');
    if endpoint.as_deref().is_some_and(|endpoint| !is_plain_url(endpoint)) {
        return Err(StoreFault::BadEndpoint);
    }
    if !is_named && credentials == Credentials::Environment {
        if !is_unsigned {
            return Err(StoreFault::NoCredentials);
        }
        let nobody =
            AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(nobody)));
    }
    // As with AWS's own tools, naming a plain endpoint is consent to it.
    if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
        // Unless credentials must be fetched, it then needs no certificates, which a container may lack.
        let certificates = Setting::Client(ClientConfigKey::NoSystemCertificates);
        builder = builder.with_allow_http(true).with_config(certificates, has_keys.to_string());
    }
    prepare_tls();
    let prefix = Key::parse(prefix).map_err(object_store::Error::from)?;
    let objects = Arc::new(PrefixStore::new(builder.with_bucket_name(bucket).build()?, prefix));
    Ok(Bucket { objects, _token_file: token_file.map(Arc::new) })
}

/// AWS's tools take a container's token from a file or else from this variable. The builder knows
/// only files, so it gets one that is in memory.
fn container_token_file() -> io::Result<Option<File>> {
    let token = std::env::var("AWS_CONTAINER_AUTHORIZATION_TOKEN").unwrap_or_default();
    if token.trim().is_empty() {
        return Ok(None);
    }
    let mut file = File::from(memfd_create("token", MemfdFlags::CLOEXEC)?);
    file.write_all(token.trim().as_bytes())?;
    Ok(Some(file))
}

/// Unlike the builder's own reading, this drops a stray CR, and takes an empty variable for unset.
fn settings() -> impl Iterator<Item = (Setting, String)> {
    std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"))?;
        let value = value.to_str().map(str::trim).filter(|value| !value.is_empty())?.to_owned();
        Some((name.to_ascii_lowercase().parse().ok()?, value))
    })
}
