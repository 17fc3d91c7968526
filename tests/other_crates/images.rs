use cl_collections::prelude::*;
use image::{GrayAlphaImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, imageops};

use crate::allocates_little;
use crate::common::everywhere;

#[test]
fn an_image_is_its_rows() {
    everywhere(|| {
        let image = RgbImage::from_fn(37, 5, |x, y| Rgb([x as u8, y as u8, (x * y) as u8]));
        let pixels = CLArray::from(&image);
        assert_eq!((pixels.shape(), pixels.get([2, 30]).unwrap()), ([5, 37], Some([30, 2, 60])));
        let turned = CLArray::from(image.clone()).t().rev_axis(1).to_image().unwrap();
        assert_eq!(turned, imageops::rotate90(&image));

        let deep = ImageBuffer::from_pixel(2, 3, Rgba([0.5f32, 1.0, 2.0, 3.0]));
        let grey = CLArray::from(deep).map(|[.., alpha]| [alpha.cast::<u16>()]).to_image().unwrap();
        assert_eq!(grey, ImageBuffer::from_pixel(2, 3, Luma([3u16])));
    });
}

#[test]
fn spare_bytes_are_no_pixels() {
    for (width, height) in [(2, 1), (0, 4), (0, 0)] {
        let image = GrayAlphaImage::from_raw(width, height, vec![1, 2, 3, 4, 5, 6, 7]).unwrap();
        for pixels in [CLArray::from(&image), CLArray::from(image.clone())] {
            let back = pixels.to_image().unwrap();
            assert_eq!(back.dimensions(), (width, height));
            assert_eq!(back.into_raw(), [1, 2, 3, 4][..2 * (width * height) as usize]);
        }
    }
    let large = RgbImage::new(1024, 1024);
    assert!(allocates_little(3 << 20, || CLArray::from(large)));
}
