//! A line of JSON for each request, written when its answer has ended.
//!
//! A line has no header and no query string, as those are where secrets go.

use std::io::{BufWriter, Write};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::request::Parts;
use axum::response::Response;
use hyper::body::{Frame, SizeHint};
use serde::Serialize;

use super::metrics::Counter;
use super::shared::Shared;

/// Lines past this many are lost, so that a full disk or pipe holds up no client.
const BACKLOG: usize = 4096;
/// The status, as nginx has it, of a request whose client has left before the answer.
const CLIENT_LEFT: u16 = 499;

#[derive(Debug)]
pub(super) struct AccessLog(SyncSender<Message>);

enum Message {
    Line(Line, Arc<Shared>),
    TellWhenWritten(SyncSender<()>),
}

#[derive(Serialize)]
struct Line {
    time: String,
    client: IpAddr,
    method: String,
    path: String,
    status: u16,
    /// Of the answer's body, as far as it was sent.
    bytes: u64,
    seconds: f64,
}

/// A request that is under way. It is logged when this is dropped.
pub(super) struct Visit {
    line: Option<Line>,
    start: Instant,
    log: SyncSender<Message>,
    shared: Arc<Shared>,
}

struct LoggedBody(Body, Visit);

impl AccessLog {
    pub(super) fn start(output: impl Write + Send + 'static) -> Self {
        let (sender, messages) = mpsc::sync_channel(BACKLOG);
        std::thread::spawn(move || write_lines(&messages, BufWriter::new(output)));
        Self(sender)
    }

    pub(super) fn begin(&self, shared: &Arc<Shared>, client: SocketAddr, request: &Parts) -> Visit {
        let line = Line {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            client: client.ip().to_canonical(),
            method: request.method.to_string(),
            path: request.uri.path().to_owned(),
            status: CLIENT_LEFT,
            bytes: 0,
            seconds: 0.0,
        };
        Visit {
            line: Some(line),
            start: Instant::now(),
            log: self.0.clone(),
            shared: shared.clone(),
        }
    }

    /// Waits a moment for the lines so far to be written.
    pub(super) fn catch_up(&self) {
        let (tell, written) = mpsc::sync_channel(1);
        if self.0.try_send(Message::TellWhenWritten(tell)).is_ok() {
            let _ = written.recv_timeout(Duration::from_secs(2));
        }
    }
}

fn write_lines(messages: &Receiver<Message>, mut output: impl Write) {
    while let Ok(first) = messages.recv() {
        for message in [first].into_iter().chain(messages.try_iter()) {
            match message {
                Message::Line(line, shared) => {
                    let mut json = serde_json::to_vec(&line).expect("it has no map keys");
                    json.push(b'\n');
                    if output.write_all(&json).is_err() {
                        shared.metrics.count(Counter::LostLogLines);
                    }
                }
                Message::TellWhenWritten(waiter) => _ = (output.flush(), waiter.send(())),
            }
        }
        // What cannot be written now stays in the buffer, until that is full.
        let _ = output.flush();
    }
}

impl Visit {
    pub(super) fn end_with(mut self, response: Response) -> Response {
        if let Some(line) = &mut self.line {
            line.status = response.status().as_u16();
        }
        response.map(|body| Body::new(LoggedBody(body, self)))
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let Some(mut line) = self.line.take() else { return };
        line.seconds = self.start.elapsed().as_micros() as f64 / 1e6;
        if self.log.try_send(Message::Line(line, self.shared.clone())).is_err() {
            self.shared.metrics.count(Counter::LostLogLines);
        }
    }
}

impl HttpBody for LoggedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.0).poll_frame(context);
        if let (Poll::Ready(Some(Ok(frame))), Some(line)) = (&polled, &mut self.1.line) {
            line.bytes += frame.data_ref().map_or(0, |bytes| bytes.len() as u64);
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
