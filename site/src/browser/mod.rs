//! The browser's services.

pub mod dom;
pub mod files;
pub mod site;
