//! The solver, tested through its public interface.

mod against_cpu;
mod batches;
mod cases;
mod common;
mod compilers;
mod devices;
mod emulator;
mod finite_differences;
mod masks;
mod references;
mod stress;
