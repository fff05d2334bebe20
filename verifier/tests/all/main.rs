//! The verifier's tests, through its public interface. They are one program, so that it links once.
#![cfg(test)]

mod capsule_rules;
mod every_value;
mod fixtures;
mod hostile_input;
mod issuing;
mod other_formats;
mod respelling;
mod sets;
mod statements;
mod support;
