//! Serves a store until Ctrl-C, as a part of another program would.
//!
//! ```sh
//! cargo run -p elfwright-store --example serve_store -- /srv/debug 127.0.0.1:8002
//! ```

use std::error::Error;

use elfwright_store::{Credentials, Location, ServeOptions, Server, Store};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let (store, address) =
        arguments.next().zip(arguments.next()).ok_or("usage: serve_store STORE IP:PORT")?;
    let store = Store::new(Location::try_from(store)?, Credentials::Environment)?;
    let listen = address.to_string_lossy().parse()?;

    let server = Server::bind(store, ServeOptions { listen, ..ServeOptions::default() })?;
    println!("serving on http://{}", server.address());
    server.run(|failure| eprintln!("{failure}"));
    Ok(())
}
