//! A client's socket that costs no more system calls and packets than it must.
//!
//! Most debuginfod clients connect for one small request, which has arrived by the time that they
//! are accepted. So a socket is given to `epoll` only once it has to wait, and the end of the last
//! answer goes in one packet with the end of the connection.

use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags, Shutdown};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub(super) type Watched = AsyncFd<Arc<OwnedFd>>;

pub(super) struct Socket {
    descriptor: Arc<OwnedFd>,
    /// `None` until it has had to wait.
    watched: Option<Watched>,
    /// Whether the last read has taken all that there was.
    is_drained: bool,
    is_last_answer: Arc<AtomicBool>,
}

#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
}

impl Socket {
    /// `descriptor` must not block. The caller sets `is_last_answer` when it will close after the next.
    pub(super) fn new(descriptor: OwnedFd, is_last_answer: Arc<AtomicBool>) -> Self {
        Self { descriptor: descriptor.into(), watched: None, is_drained: false, is_last_answer }
    }

    /// `call` moves up to `len` bytes. If it moves fewer, another try would only have to wait.
    fn poll_call(
        &mut self,
        context: &mut Context<'_>,
        direction: Direction,
        len: usize,
        mut call: impl FnMut(BorrowedFd) -> rustix::io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let mut call = || Ok(call(self.descriptor.as_fd())?);
        let must_wait = |result: &io::Result<_>| {
            result.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
        };
        let watched = match &mut self.watched {
            Some(watched) => watched,
            unwatched => match call() {
                result if must_wait(&result) => unwatched.insert(watch(self.descriptor.clone())?),
                result => return Poll::Ready(result),
            },
        };
        loop {
            let mut readiness = ready!(match direction {
                Direction::Read => watched.poll_read_ready(context),
                Direction::Write => watched.poll_write_ready(context),
            })?;
            let result = call();
            if must_wait(&result) || matches!(result, Ok(moved) if 0 < moved && moved < len) {
                readiness.clear_ready();
            }
            if !must_wait(&result) {
                return Poll::Ready(result);
            }
        }
    }
}

#[expect(unsafe_code, reason = "tokio's own sockets are given to epoll as soon as they exist")]
pub(super) fn watch(descriptor: Arc<OwnedFd>) -> io::Result<Watched> {
    // SAFETY: An `OwnedFd` in an `Arc` stays open, and stays the same, while the `Arc` is held.
    Ok(unsafe { AsyncFd::register(descriptor) }?)
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // hyper reads again at once, to notice a client that leaves. The answer is often done first.
        if self.watched.is_none() && std::mem::take(&mut self.is_drained) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let room = buffer.initialize_unfilled();
        let len = room.len();
        let receive =
            |socket: BorrowedFd| Ok(rustix::net::recv(socket, &mut *room, RecvFlags::empty())?.0);
        let received = ready!(self.poll_call(context, Direction::Read, len, receive))?;
        buffer.advance(received);
        self.is_drained = received < len;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut flags = SendFlags::NOSIGNAL;
        flags.set(SendFlags::MORE, self.is_last_answer.load(Relaxed));
        let len = parts.iter().map(|part| part.len()).sum();
        self.poll_call(context, Direction::Write, len, |socket| {
            rustix::net::sendmsg(socket, parts, &mut SendAncillaryBuffer::default(), flags)
        })
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Closing would do as well, but drops what is unsent if the client has sent more.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(rustix::net::shutdown(&self.descriptor, Shutdown::Write)?))
    }
}
