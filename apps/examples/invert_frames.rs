//! From Rust: a safe wrapper round the few functions that it needs, and a stack of frames in one call.
//!   rustc --edition 2021 invert_frames.rs $(pkg-config --libs pixlane)
//! bindgen can write the declarations for all of pixlane.h.

use std::ffi::{c_char, c_uint, c_void, CStr, CString};
use std::mem::{size_of, zeroed};
use std::ptr::{null, null_mut};

#[repr(C)]
struct Plane {
    data: *mut c_void,
    row_stride: isize,
    pixel_stride: isize,
}

#[repr(C)]
struct View {
    size: usize,
    name: *const c_char,
    width: i32,
    height: i32,
    format: *const c_char,
    data: *mut c_void,
    row_stride: isize,
    planes: [Plane; 4],
    source: *const c_void,
    count: usize,
    step: isize,
    memory: c_uint,
    device: i32,
}

extern "C" {
    fn pixlane_message() -> *const c_char;
    fn pixlane_engine_create(options: *const c_void, engine: *mut *mut c_void) -> c_uint;
    fn pixlane_engine_destroy(engine: *mut c_void);
    fn pixlane_pipeline_create(text: *const c_char, pipeline: *mut *mut c_void) -> c_uint;
    fn pixlane_pipeline_destroy(pipeline: *mut c_void);
    fn pixlane_run(
        engine: *const c_void,
        pipeline: *const c_void,
        inputs: *const View,
        input_count: usize,
        outputs: *const View,
        output_count: usize,
        options: *const c_void,
        results: *mut *mut c_void,
    ) -> c_uint;
}

fn check(status: c_uint) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(pixlane_message()) }.to_string_lossy().into_owned()),
    }
}

struct Handle(*mut c_void, unsafe extern "C" fn(*mut c_void));

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { (self.1)(self.0) }
    }
}

/// A pipeline that makes gray frames of gray frames of the same size.
struct Filter {
    engine: Handle,
    pipeline: Handle,
}

impl Filter {
    fn new(text: &str) -> Result<Self, String> {
        let text = CString::new(text).map_err(|error| error.to_string())?;
        let mut engine = Handle(null_mut(), pixlane_engine_destroy);
        let mut pipeline = Handle(null_mut(), pixlane_pipeline_destroy);
        check(unsafe { pixlane_engine_create(null(), &mut engine.0) })?;
        check(unsafe { pixlane_pipeline_create(text.as_ptr(), &mut pipeline.0) })?;
        Ok(Self { engine, pipeline })
    }

    fn run(&self, frames: &[u8], width: u16, height: u16) -> Result<Vec<u8>, String> {
        let frame = usize::from(width) * usize::from(height);
        if frames.is_empty() || frames.len().checked_rem(frame) != Some(0) {
            return Err("the bytes are not a whole number of frames".into());
        }
        let view = |data: *mut u8| View {
            size: size_of::<View>(),
            width: width.into(),
            height: height.into(),
            format: b"gray8\0".as_ptr().cast(),
            data: data.cast(),
            count: frames.len() / frame,
            ..unsafe { zeroed() }
        };
        let mut results = vec![0; frames.len()];
        // An input is only read.
        let (input, output) = (view(frames.as_ptr().cast_mut()), view(results.as_mut_ptr()));
        check(unsafe { pixlane_run(self.engine.0, self.pipeline.0, &input, 1, &output, 1, null(), null_mut()) })?;
        Ok(results)
    }
}

fn main() -> Result<(), String> {
    let frames = [0, 1, 2, 3, 10, 20, 30, 40];
    println!("{:?}", Filter::new("invert | flip(x)")?.run(&frames, 2, 2)?);
    if let Err(message) = Filter::new("median(4)") {
        println!("refused: {message}");
    }
    Ok(())
}
