//! What `capsule init` and the playground begin with.

/// A small policy to start from.
pub const STARTER_POLICY: &str = include_str!("starter-policy.json");
/// A request that the starter policy allows.
pub const STARTER_REQUEST: &str = include_str!("starter-request.json");
