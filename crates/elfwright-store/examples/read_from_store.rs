//! Gets the debug file of a build from a store, and lists its sections.
//!
//! ```sh
//! cargo run -p elfwright-store --example read_from_store -- /srv/debug BUILD-ID
//! ```

use std::error::Error;

use elfwright_elf::{Elf, Printable};
use elfwright_store::{BuildId, Client, Credentials, FetchOptions, Location};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let (store, id) =
        arguments.next().zip(arguments.next()).ok_or("usage: read_from_store STORE BUILD-ID")?;
    let id = BuildId::new(&hex::decode(id.as_encoded_bytes())?).ok_or("that is no build ID")?;

    // A file in a folder is read where it lies. One in a bucket is downloaded to the user's cache.
    let options = FetchOptions::from_env()?;
    let client = Client::for_store(Location::try_from(store)?, Credentials::Environment, options);
    let file = client.debug_file(&id)?.ok_or("the store has no debug file for that build")?;

    println!("{}", file.path().display());
    for (_, section) in Elf::read(&file)?.sections().filter(|(_, section)| section.has_bytes()) {
        println!("{:>10}  {}", section.content.size(), Printable(&section.name));
    }
    Ok(())
}
