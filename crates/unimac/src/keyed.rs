//! The two constructors of everything that is made from one key.

/// Gives `$name` its `new` and `with_backend`. `$lengths` says in words how many bytes a key has.
macro_rules! constructors {
    ($name:ty, $lengths:literal, |$key:ident, $backend:ident| $expand:expr) => {
        impl $name {
            #[doc = concat!("Expands a secret, uniformly random key of ", $lengths, " bytes, on the")]
            /// [selected](crate::Backend::selected) back end.
            pub fn new(key: &[u8]) -> Result<Self, $crate::Error> {
                Self::with_backend(key, $crate::Backend::selected()?)
            }

            /// [`new`](Self::new), on a given back end.
            pub fn with_backend(
                $key: &[u8],
                $backend: $crate::Backend,
            ) -> Result<Self, $crate::Error> {
                $expand
            }
        }
    };
}
pub(crate) use constructors;
