//! Peers on loopback that behave as a test tells them to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

/// Hands each connection to `handle` on a thread of its own, and returns the URL.
fn listen(handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, handle) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(handle));
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || handle(socket));
        }
    });
    url
}

/// Reads up to the blank line that ends the head of a request or a response.
pub(crate) fn read_head(stream: &mut impl BufRead) -> String {
    let lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    lines.map(|line| line + "\n").collect()
}

pub(crate) fn response(status: &str, body: &[u8]) -> Vec<u8> {
    let len = body.len();
    [
        format!("HTTP/1.1 {status}\r\nContent-Length: {len}\r\nConnection: close\r\n\r\n")
            .as_bytes(),
        body,
    ]
    .concat()
}

/// An HTTP server that notes each request. After its answer it stays silent, and does not hang up.
pub(crate) struct Mock {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub(crate) fn new(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let url = listen(move |mut socket| {
            let head = read_head(&mut BufReader::new(&socket));
            log.lock().unwrap().push(head.clone());
            socket.write_all(&answer(&head))?;
            io::copy(&mut socket, &mut io::sink()).map(drop)
        });
        Self { url, requests }
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Stands between a client and a port, and fails for good once an answer passes `limit` bytes.
pub(crate) fn failing_relay(port: u16, limit: u64) -> String {
    let has_failed = AtomicBool::new(false);
    listen(move |client| {
        if has_failed.load(Ordering::SeqCst) {
            return Ok(());
        }
        let server = TcpStream::connect(("127.0.0.1", port))?;
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            if io::copy(&mut (&server).take(limit), &mut &client).is_ok_and(|sent| sent == limit) {
                has_failed.store(true, Ordering::SeqCst);
            }
            client.shutdown(Shutdown::Both)
        })
    })
}

/// Stands between a client and a port, and holds back a request until it is told to go on.
pub(crate) struct Gate {
    pub(crate) url: String,
    arrived: mpsc::Receiver<mpsc::Sender<()>>,
}

impl Gate {
    /// It stops each request whose first line has both `method` and `path`.
    pub(crate) fn new(port: u16, method: &'static str, path: &'static str) -> Self {
        let (arrive, arrived) = mpsc::channel();
        let url = listen(move |client| {
            let server = TcpStream::connect(("127.0.0.1", port))?;
            let (mut answers, mut back) = (server.try_clone()?, client.try_clone()?);
            thread::spawn(move || io::copy(&mut answers, &mut back));
            let mut buffer = [0; 1 << 16];
            while let len @ 1.. = (&client).read(&mut buffer)? {
                let text = String::from_utf8_lossy(&buffer[..len]);
                if text.starts_with(method) && text.lines().next().unwrap().contains(path) {
                    let (hold, held) = mpsc::channel();
                    drop(arrive.send(hold));
                    let _ = held.recv();
                }
                (&server).write_all(&buffer[..len])?;
            }
            server.shutdown(Shutdown::Both)
        });
        Self { url, arrived }
    }

    /// Waits for a request, which goes on once the result is dropped. Later ones are not stopped.
    pub(crate) fn hold(self) -> impl Sized {
        self.arrived.recv_timeout(std::time::Duration::from_secs(120)).unwrap()
    }
}

/// A download whose head has arrived, and whose body waits to be read.
pub(crate) fn begin_download(address: &str, id: &str) -> BufReader<TcpStream> {
    let mut socket = TcpStream::connect(address).unwrap();
    let id = id.trim();
    write!(socket, "GET /buildid/{id}/debuginfo HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        .unwrap();
    let mut download = BufReader::new(socket);
    let head = read_head(&mut download);
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    download
}

/// All that arrives until the connection ends, in good order or not.
pub(crate) fn rest_of(mut stream: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes);
    bytes
}
