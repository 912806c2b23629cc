//! A request to a server on loopback: its first line, its record header and its body, a line each.
#![no_main]

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;

use elfwright_store::{Credentials, Location, ServeOptions, Server, Store, Tokens};

/// What is uploaded stays, so that later requests find builds to download and to symbolize.
static ADDRESS: LazyLock<SocketAddr> = LazyLock::new(|| {
    let folder = Location::Folder(tempfile::tempdir().unwrap().keep());
    let options = ServeOptions {
        listen: ([127, 0, 0, 1], 0).into(),
        upload_tokens: Tokens::new([&b"token"[..]]),
        cache_size: 16 << 20,
        ..ServeOptions::default()
    };
    let server =
        Server::bind(Store::new(folder, Credentials::default()).unwrap(), options).unwrap();
    let address = server.address();
    std::thread::spawn(|| server.run(|_| ()));
    address
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(3, |&byte| byte == b'\n');
    let [line, record, body] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let headers = format!(
        " HTTP/1.1\r\nConnection: close\r\nAuthorization: Bearer token\r\nContent-Length: {}\r\nElfwright-Record: ",
        body.len()
    );
    let mut socket = TcpStream::connect(*ADDRESS).unwrap();
    // The server may refuse it, and hang up, before it has read it all.
    let _ = socket.write_all(&[line, headers.as_bytes(), record, b"\r\n\r\n", body].concat());
    let _ = io::copy(&mut socket, &mut io::sink());
});
