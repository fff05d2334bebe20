//! The two lists that a site publishes: its signers and its proofs.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use capsule_verifier::{KnownSigners, internals::Index};
use futures::future::{FutureExt, LocalBoxFuture, Shared};

use crate::browser::site::{self, Fetched};

type Lazy<T> = Shared<LocalBoxFuture<'static, Rc<Fetched<T>>>>;

/// Each is fetched once, when it is first awaited.
#[derive(Clone)]
pub struct SiteFiles {
    pub signers: Lazy<KnownSigners>,
    pub index: Lazy<Arc<Index>>,
}

impl SiteFiles {
    pub fn new() -> Self {
        let signers = async { site::text("signers.json").await.read(|text| KnownSigners::parse(&text).ok()) };
        let index =
            async { site::text("proofs/index.json").await.read(|text| Index::parse(&text).map(Arc::new)) };
        Self {
            signers: signers.map(Rc::new).boxed_local().shared(),
            index: index.map(Rc::new).boxed_local().shared(),
        }
    }
}

/// The list of proofs, and while the host does not answer, the names of the files that are kept.
#[derive(Clone)]
pub struct Listing {
    pub index: Arc<Index>,
    pub kept: Option<Arc<BTreeSet<String>>>,
}
