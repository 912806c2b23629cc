//! Accepting connections, and their limits.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Body;
use axum::http::{Method, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use rustix::net::{SocketFlags, acceptfrom_with};
use tokio::io::Interest;
use tokio::net::TcpSocket;

use super::options::ServeOptions;
use super::routes::Routes;
use super::shared::places;
use super::socket::{Socket, Watched, watch};

/// The most bytes in a request line and its headers: room for an escaped path of 4 KiB.
const MAX_HEAD: usize = 16 << 10;
const BACKLOG: u32 = 4096;
/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Returns its address too. Connections inherit these options, which saves a system call for each.
pub(super) fn listen(options: &ServeOptions) -> io::Result<(Watched, SocketAddr)> {
    let socket = if options.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    // The kernel drops a peer that has taken no bytes for this long.
    let milliseconds = options.send_timeout.as_millis().min(i32::MAX as u128) as u32;
    rustix::net::sockopt::set_tcp_user_timeout(&socket, milliseconds)?;
    socket.bind(options.listen)?;
    let listener = socket.listen(BACKLOG)?;
    // The answer acknowledges the request, which saves a packet. Listening would reset this.
    rustix::net::sockopt::set_tcp_quickack(&listener, false)?;
    let address = listener.local_addr()?;
    Ok((watch(Arc::new(listener.into_std()?.into()))?, address))
}

async fn next_client(listener: &Watched) -> io::Result<(OwnedFd, SocketAddr)> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let accept = |listener: &Arc<OwnedFd>| Ok(acceptfrom_with(listener, flags)?);
    let (socket, address) = listener.async_io(Interest::READABLE, accept).await?;
    Ok((socket, address.ok_or(io::ErrorKind::ConnectionAborted)?.try_into()?))
}

pub(super) async fn accept(
    listener: Watched,
    routes: Arc<Routes>,
    connections: Arc<GracefulShutdown>,
) {
    let options = &routes.shared.options;
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(options.timeout).max_buf_size(MAX_HEAD);
    let places = places(options.max_connections.get());
    loop {
        let place = places.clone().acquire_owned().await.expect("it is never closed");
        let Ok((socket, client)) = next_client(&listener).await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (routes, is_last_answer) = (routes.clone(), Arc::new(AtomicBool::new(false)));
        let socket = Socket::new(socket, is_last_answer.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            let closes = request.headers().get(header::CONNECTION).is_some_and(|it| it == "close");
            is_last_answer.store(closes && request.method() == Method::GET, Relaxed);
            let routes = routes.clone();
            async move { Ok::<_, Infallible>(routes.answer(client, request.map(Body::new)).await) }
        });
        let connection = connections.watch(http.serve_connection(TokioIo::new(socket), service));
        tokio::spawn(async move {
            // A client that hangs up or talks nonsense is no news.
            let _ = connection.await;
            drop(place);
        });
    }
}
