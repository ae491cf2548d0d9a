//! Which instructions to use.

use core::fmt;
use core::str::FromStr;

#[cfg(target_arch = "aarch64")]
use super::aarch64;
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::Error;

/// A set of CPU instructions that this machine has. Every back end gives the same tags.
///
/// | name | needs |
/// |---|---|
/// | `portable` | nothing |
/// | `aesni` | x86-64 with AES-NI, PCLMULQDQ and SSE4.1 |
/// | `avx2` | `aesni`, AVX2 and BMI2 |
/// | `avx512` | `avx2` and AVX-512 F, BW and VL |
/// | `vaes256` | `avx2`, VAES and VPCLMULQDQ |
/// | `vaes512` | `avx512` and `vaes256`; it also uses IFMA and GFNI, if they are there |
/// | `neon` | ARM64 with AES and PMULL |
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(Level);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    AesNi(x86::AesNi),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Vaes256(x86::Vaes256),
    #[cfg(target_arch = "x86_64")]
    Vaes512(x86::Vaes512),
    /// `vaes512` as every real CPU so far has it.
    #[cfg(target_arch = "x86_64")]
    Ifma(x86::Ifma),
    #[cfg(target_arch = "aarch64")]
    Neon(aarch64::Neon),
}

/// Every back end, slowest first.
const NAMES: [&str; 7] = ["portable", "aesni", "avx2", "avx512", "vaes256", "vaes512", "neon"];

impl Backend {
    /// The back end that keys use unless told otherwise: the fastest one available.
    ///
    /// With the `std` feature, the variable `UNIMAC_BACKEND` may name another. It is read once,
    /// and a name that is unknown or unsupported is an error.
    pub fn selected() -> Result<Self, Error> {
        #[cfg(feature = "std")]
        {
            static SELECTED: std::sync::OnceLock<Result<Backend, Error>> =
                std::sync::OnceLock::new();
            *SELECTED.get_or_init(|| match std::env::var_os("UNIMAC_BACKEND") {
                Some(name) if !name.is_empty() => {
                    name.to_str().ok_or(Error::UnknownBackend)?.parse()
                }
                _ => Ok(Self::fastest()),
            })
        }
        #[cfg(not(feature = "std"))]
        Ok(Self::fastest())
    }

    /// The back ends that this machine can run, slowest first.
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        NAMES.into_iter().filter_map(Self::detect)
    }

    /// The name that `parse` and `UNIMAC_BACKEND` accept.
    pub fn name(self) -> &'static str {
        NAMES.into_iter().find(|name| Self::detect(name) == Some(self)).unwrap_or_default()
    }

    fn fastest() -> Self {
        Self::available().last().unwrap_or(Self(Level::Portable))
    }

    fn detect(name: &str) -> Option<Self> {
        let level = match name {
            "portable" => Level::Portable,
            #[cfg(target_arch = "x86_64")]
            "aesni" => Level::AesNi(x86::AesNi::detect()?),
            #[cfg(target_arch = "x86_64")]
            "avx2" => Level::Avx2(x86::Avx2::detect()?),
            #[cfg(target_arch = "x86_64")]
            "avx512" => Level::Avx512(x86::Avx512::detect()?),
            #[cfg(target_arch = "x86_64")]
            "vaes256" => Level::Vaes256(x86::Vaes256::detect()?),
            #[cfg(target_arch = "x86_64")]
            "vaes512" => match x86::Ifma::detect() {
                Some(proof) => Level::Ifma(proof),
                None => Level::Vaes512(x86::Vaes512::detect()?),
            },
            #[cfg(target_arch = "aarch64")]
            "neon" => Level::Neon(aarch64::Neon::detect()?),
            _ => return None,
        };
        Some(Self(level))
    }

    /// The token `T`, if this back end includes its instructions.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[inline(always)]
    pub(super) fn token<T: Token>(self) -> Option<T> {
        T::of(self.0)
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) trait Token: Sized {
    fn of(level: Level) -> Option<Self>;
}

/// Says which levels give each token.
macro_rules! tokens {
    ($($arch:literal, $token:ty: $($level:ident)|+;)*) => {$(
        #[cfg(target_arch = $arch)]
        impl Token for $token {
            #[inline(always)]
            fn of(level: Level) -> Option<Self> {
                match level {
                    $(Level::$level(proof) => Some(proof.into()),)+
                    _ => None,
                }
            }
        }
    )*};
}

tokens! {
    "x86_64", x86::AesNi: AesNi;
    "x86_64", x86::Avx2: Avx2 | Avx512 | Vaes256 | Vaes512 | Ifma;
    "x86_64", x86::Avx512: Avx512 | Vaes512 | Ifma;
    "x86_64", x86::Vaes256: Vaes256 | Vaes512 | Ifma;
    "x86_64", x86::Vaes512: Vaes512 | Ifma;
    "x86_64", x86::Ifma: Ifma;
    "aarch64", aarch64::Neon: Neon;
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = NAMES.contains(&name);
        Self::detect(name).ok_or(if known {
            Error::UnsupportedBackend
        } else {
            Error::UnknownBackend
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
