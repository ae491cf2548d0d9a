//! An account balance in memory that an attacker controls: `cargo run -p unimac --example region`.

use unimac::region::{Layout, Region};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let layout = Layout::<16>::new(1 << 20, 4096)?;
    let mut memory = vec![0; layout.storage_len() as usize];
    let mut region = Region::new(layout, &mut memory[..])?;
    println!("{} bytes, kept in {} untrusted ones", layout.len(), layout.storage_len());

    region.write(1000, &500_u64.to_le_bytes())?;
    let snapshot = region.storage_mut().to_vec();
    region.write(1000, &20_u64.to_le_bytes())?;

    let mut balance = [0; 8];
    region.read(1000, &mut balance)?;
    println!("after spending, the balance is {}", u64::from_le_bytes(balance));

    // The attacker puts back every byte from before, tags and all.
    region.storage_mut().copy_from_slice(&snapshot);
    let error = region.read(1000, &mut balance).err().ok_or("the replay went unnoticed")?;
    println!("after the replay: {error}");
    Ok(())
}
