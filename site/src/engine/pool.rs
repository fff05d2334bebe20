//! Shares a set's files out among workers, one a core, and hands their results to the one that gathers.

use std::{cell::RefCell, ops::Range};

use capsule_messages::{Job, Setup, Share, Trusted};
use futures::future::join_all;
use leptos::prelude::window;

use super::{Program, Worker};
use crate::browser::files::Brought;

const MOST_WORKERS: usize = 8;
const FILES_A_JOB: usize = 32;
/// A larger file may hold many proofs, so every worker gets a copy.
const LARGE_BYTES: f64 = 256e3;
/// The copies of one file may take so much memory together.
const COPIES_BYTES: f64 = 256e6;
/// While one batch is verified, the next one's files are read.
const BATCHES_AT_ONCE: usize = 2;

struct Batch {
    files: Range<usize>,
    share: Share,
}

pub async fn prepare(worker: &Worker, trusted: &Trusted, supplied: &[Brought]) {
    let (supplied, buffers) =
        join_all(supplied.iter().map(Brought::read_and_remember)).await.into_iter().unzip();
    // Requests are answered in order, so the next one need not wait for this reply.
    drop(worker.send(&Job::Prepare(Setup { trusted: trusted.clone(), supplied }), buffers));
}

pub struct Pool<'a> {
    pub program: &'a Program,
    pub gatherer: &'a Worker,
    pub trusted: &'a Trusted,
    pub supplied: &'a [Brought],
}

impl Pool<'_> {
    /// Dropping the future stops every worker but the gatherer.
    pub async fn examine(&self, files: &[Brought], progress: impl Fn(usize, usize) + Copy + 'static) {
        prepare(self.gatherer, self.trusted, self.supplied).await;
        let cores = (window().navigator().hardware_concurrency() as usize).clamp(1, MOST_WORKERS);
        let queue = RefCell::new(batches(files, cores));
        if files.len() <= FILES_A_JOB && files.iter().all(|file| file.size() <= LARGE_BYTES) {
            return self.work(self.gatherer, files, &queue).await;
        }
        let run = async |_| {
            let worker = Worker::start(self.program, progress);
            prepare(&worker, self.trusted, self.supplied).await;
            let at_once = if files.len() > FILES_A_JOB { BATCHES_AT_ONCE } else { 1 };
            join_all((0..at_once).map(|_| self.work(&worker, files, &queue))).await;
        };
        join_all((0..cores).map(run)).await;
    }

    async fn work(&self, worker: &Worker, all: &[Brought], queue: &RefCell<impl Iterator<Item = Batch>>) {
        let next = || queue.borrow_mut().next();
        while let Some(Batch { files, share }) = next() {
            let first = files.start;
            let (files, buffers) = join_all(all[files].iter().map(Brought::read)).await.into_iter().unzip();
            let results = worker
                .send(&Job::Examine { files, first, among_several: all.len() > 1, share }, buffers)
                .await;
            drop(self.gatherer.send(&Job::Gather, vec![results]));
        }
    }
}

fn batches(files: &[Brought], cores: usize) -> impl Iterator<Item = Batch> {
    let mut start = 0;
    let next_jobs = move || {
        let size = files.get(start)?.size();
        let small =
            files[start..].iter().take(FILES_A_JOB).take_while(|file| file.size() <= LARGE_BYTES).count();
        let range = start..start + small.max(1);
        let of = if small > 0 { 1 } else { ((COPIES_BYTES / size) as usize).clamp(1, cores) };
        start = range.end;
        Some((0..of).map(move |nth| Batch { files: range.clone(), share: Share { nth, of } }))
    };
    std::iter::from_fn(next_jobs).flatten()
}
