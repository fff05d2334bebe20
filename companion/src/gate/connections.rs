//! Takes connections, within limits on their number and on how long one may say nothing.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::Semaphore, time};

use crate::exit::Exit;

/// Further ones wait in the system's queue.
const MOST_CONNECTIONS: usize = 256;
/// It also ends a connection that is idle between requests.
const HEADER_TIME: Duration = Duration::from_secs(5);
const MOST_HEADER_BYTES: usize = 16 * 1024;
/// After this it is closed once its request is answered, so that nobody can keep every place for good.
const CONNECTION_TIME: Duration = Duration::from_secs(30);
const CLOSING_TIME: Duration = Duration::from_secs(15);

pub async fn accept(mut listener: TcpListener, router: Router) -> Result<Exit> {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await?;
        let (stream, _) = Listener::accept(&mut listener).await;
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME)
            .max_buf_size(MOST_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let mut connection = std::pin::pin!(connection);
            if time::timeout(CONNECTION_TIME, connection.as_mut()).await.is_err() {
                connection.as_mut().graceful_shutdown();
                let _ = time::timeout(CLOSING_TIME, connection).await;
            }
            drop(place);
        });
    }
}
