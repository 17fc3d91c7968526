//! The smallest program of each kind that has differed from Rust. The seed picks the inputs.

program!(closure_given_to_a_method, 0, "", _given, _theirs, |input: Input| -> Option<u64> {
    input.0.0.checked_add(input.0.1).map(|sum| !sum.count_ones() as u64)
});

program!(
    write_through_two_computed_indices,
    0,
    "",
    _given,
    _theirs,
    |input: Input| -> Option<u64> {
        let (row, column) = (input.0.0 as usize % 3, input.0.1 as usize % 2);
        let mut grid = [[1u64; 2]; 3];
        grid[row][column] = input.1.0;
        grid[row][1 - column] += 5;
        Some(grid[0][0] ^ grid[1][1] ^ grid[2][0])
    }
);
