//! Takes the debug info out of programs and puts it in a store, as a profiler's agent would.
//!
//! ```sh
//! cargo run -p elfwright-store --example extract_and_upload -- /srv/debug ./app
//! ```

use std::error::Error;
use std::path::PathBuf;

use elfwright_debuginfo::{ExtractOptions, Keep, Outcome};
use elfwright_store::{Credentials, Location, PublishOptions, Publisher, Store};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let store = arguments.next().ok_or("usage: extract_and_upload STORE PROGRAM...")?;
    let programs: Vec<PathBuf> = arguments.map(PathBuf::from).collect();

    // A folder, or s3://BUCKET/PREFIX with the credentials that the AWS_* variables name.
    let store = Store::new(Location::try_from(store)?, Credentials::Environment)?;
    // Functions, inlined calls and lines are all that a profiler needs, and a fraction of the size.
    let extract = ExtractOptions { keep: Keep::Lines, ..ExtractOptions::default() };
    let publisher =
        Publisher::new(&store, PublishOptions { extract, ..PublishOptions::default() })?;

    for report in publisher.publish(&programs, &|_progress| ()) {
        let path = report.path.display();
        match report.result? {
            Outcome::Done(added) => {
                println!("{path}: {} bytes as {}", added.debug_file.bytes, added.id)
            }
            Outcome::Skipped(why) => println!("{path}: skipped: {why}"),
        }
    }
    Ok(())
}
