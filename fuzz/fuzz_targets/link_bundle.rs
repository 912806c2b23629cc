//! The bundle that holds the two inputs of a link in a recording.
#![no_main]

mod link_recording;
mod link_source;

libfuzzer_sys::fuzz_target!(|bundle: &[u8]| {
    let [one, two] = ["one", "two"].map(|name| {
        format!(r#"{{"path":"/{name}","size":3,"blake3":"{}"}}"#, blake3::hash(name.as_bytes()))
    });
    let manifest = format!(
        r#"{{"format":1,"linker":{{"name":"ld","version":""}},"probe":false,"directory":"/",
        "arguments":["one","two"],"environment":{{}},"scripts_use_directory":false,
        "folders":[],"symlinks":[],"files":[{one},{two}]}}"#
    );
    let (id, name) = (blake3::hash(manifest.as_bytes()), blake3::hash(bundle).to_hex());
    let list = (format!("links/{id}.bundles"), name.as_bytes());
    link_recording::import(manifest.as_bytes(), &[list, (format!("files/{name}.bundle"), bundle)]);
});
