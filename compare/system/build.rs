//! Compiles the adapter for the system's Nettle, Crypto++ and OpenSSL.

fn main() {
    let adapter = "src/adapter.cpp";
    println!("cargo::rerun-if-changed={adapter}");
    cc::Build::new().cpp(true).std("c++17").opt_level(3).file(adapter).compile("system_peers");
    for library in ["nettle", "cryptopp", "crypto"] {
        println!("cargo::rustc-link-lib={library}");
    }
}
