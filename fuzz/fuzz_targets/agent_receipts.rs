#![no_main]

capsule_fuzz::seeded_target!();
