//! A statement, alone or with its capsules.
#![no_main]

capsule_fuzz::seeded_target!();
