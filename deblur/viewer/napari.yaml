name: deblur-images
display_name: deblur
contributions:
  commands:
    - id: deblur-images.reader
      title: Open an image with its scale and channels
      python_name: deblur.viewer.layers:reader
    - id: deblur-images.panel
      title: Restore a blurred image
      python_name: deblur.viewer.panel:Panel
  widgets:
    - command: deblur-images.panel
      display_name: Restore
  readers:
    - command: deblur-images.reader
      accepts_directories: true
      filename_patterns: [
        "*.3fr", "*.arw", "*.avif", "*.bmp", "*.btf", "*.cr2", "*.cr3", "*.crw", "*.czi", "*.d3d", "*.dcr", "*.dds",
        "*.dng", "*.dv", "*.erf", "*.fff", "*.fit", "*.fits", "*.fts", "*.fz", "*.gif", "*.heic", "*.heif", "*.hif", "*.iiq",
        "*.j2k", "*.jfif", "*.jp2", "*.jpe", "*.jpeg", "*.jpf", "*.jpg", "*.jpx", "*.kdc", "*.lif", "*.mef",
        "*.mos", "*.mpo", "*.mrw", "*.nd2", "*.nef", "*.npy", "*.nrw", "*.orf", "*.pam", "*.pbm", "*.pcx", "*.pef",
        "*.pfm", "*.pgm", "*.png", "*.pnm", "*.ppm", "*.psd", "*.qoi", "*.r3d", "*.raf", "*.ras", "*.rw2", "*.rwl",
        "*.ser", "*.sgi", "*.sr2", "*.srf", "*.srw", "*.tga", "*.tif", "*.tiff", "*.webp", "*.x3f", "*.xisf", "*.zarr"
      ]
