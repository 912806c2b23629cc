//! `shrink` loses nothing: neither `dwarfcheck` nor any reader can tell its output from its input.

mod debuggers;
mod generated;
mod inputs;
mod modules;
mod oddities;
mod promises;
mod shared;
mod support;
mod symbolizers;
