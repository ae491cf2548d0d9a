//! From a construction to a public type.

/// Makes a public MAC of a private type that is [`Named`](crate::mac::sealed::Named), and hides which.
macro_rules! named_macs {
    ($($(#[doc = $doc:literal])+ $name:ident($inner:ty), key: $lengths:literal;)*) => {$(
        $(#[doc = $doc])+
        #[derive(Clone)]
        pub struct $name($inner);

        const _: () = {
            use core::fmt;

            use $crate::hash::GROUP;
            use $crate::mac::sealed::{Core, Named};
            use $crate::split::{Internal, Split};
            use $crate::{Backend, Error, Lengths, Mac, Packet};

            $crate::keyed::constructors!($name, $lengths, |key, backend| Self::expand(key, backend));

            impl Mac for $name {}

            impl Named for $name {
                const KEY_LENGTHS: Lengths = <$inner>::KEY_LENGTHS;
                const NONCE_LENGTHS: Lengths = <$inner>::NONCE_LENGTHS;

                #[inline]
                fn expand(key: &[u8], backend: Backend) -> Result<Self, Error> {
                    <$inner>::expand(key, backend).map(Self)
                }
            }

            #[doc(hidden)]
            impl Core for $name {
                type Output = <$inner as Core>::Output;
                type Pad = <$inner as Core>::Pad;
                type State = <$inner as Core>::State;

                #[inline]
                fn begin(&self, nonce: &[u8], _: Internal) -> Result<(Self::Pad, Self::State), Error> {
                    self.0.begin(nonce, Internal)
                }

                #[inline]
                fn absorb(&self, state: &mut Self::State, data: &[u8]) {
                    self.0.absorb(state, data);
                }

                #[inline]
                fn end(&self, pad: Self::Pad, state: Self::State) -> Self::Output {
                    self.0.end(pad, state)
                }

                #[inline]
                fn compute(&self, nonce: &[u8], message: &[u8]) -> Result<Self::Output, Error> {
                    self.0.compute(nonce, message)
                }

                #[inline]
                fn compute_group(
                    &self,
                    packets: &[Packet<'_>; GROUP],
                    tags: &mut [Self::Output; GROUP],
                ) -> Result<(), Error> {
                    self.0.compute_group(packets, tags)
                }

                #[inline]
                fn split(&self, _: Internal) -> Option<&dyn Split<Self::State>> {
                    self.0.split(Internal)
                }
            }

            impl fmt::Debug for $name {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    f.write_str(concat!(stringify!($name), "(<secret>)"))
                }
            }
        };
    )*};
}
pub(super) use named_macs;
