//! Accepting connections, and their limits.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpSocket};

use super::options::ServeOptions;
use super::routes::Routes;
use super::shared::places;

/// The most bytes in a request line and its headers: room for an escaped path of 4 KiB.
const MAX_HEAD: usize = 16 << 10;
const BACKLOG: u32 = 4096;
/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Connections inherit these options, which saves them a system call for each.
pub(super) fn listen(options: &ServeOptions) -> io::Result<TcpListener> {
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
    Ok(listener)
}

pub(super) async fn accept(
    listener: TcpListener,
    routes: Arc<Routes>,
    connections: Arc<GracefulShutdown>,
) {
    let options = &routes.shared.options;
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(options.timeout).max_buf_size(MAX_HEAD);
    let places = places(options.max_connections.get());
    loop {
        let place = places.clone().acquire_owned().await.expect("it is never closed");
        let Ok((socket, client)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let routes = routes.clone();
        let service = service_fn(move |request: Request<Incoming>| {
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
