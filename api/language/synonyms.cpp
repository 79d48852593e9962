// Other names for what the stages do.
#include "api/language/synonyms.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "support/words.hpp"

namespace pixlane::core {

std::span<const Synonyms> all_synonyms() {
  static constexpr auto list = std::to_array<Synonyms>({
      {" blur smooth soften lowpass stackblur ", "gaussian", "box"},
      {" gaussianblur gaussianfilter gblur ", "gaussian"},
      {" boxfilter boxblur uniformfilter meanfilter ", "box"},
      {" medianblur medianfilter despeckle ", "median"},
      {" bilateralfilter ", "bilateral"},
      {" denoise ", "median", "bilateral"},
      {" sharpen sharp sharpness unsharpmask ", "unsharp"},
      {" grayscale greyscale grey togray rgb2gray bgr2gray mono monochrome luma luminance desaturate ", "gray"},
      {" cvtcolor colorspace colourspace ", "color", "gray"},
      {" colour rgb bgr rgba hsv yuv ycbcr ", "color"},
      {" convertto convertscaleabs astype cast totensor todtype ", "convert"},
      {" brighten darken exposure gain ", "linear", "gamma"},
      {" brightness contrast ", "adjust", "linear"},
      {" saturation hue colorjitter ", "adjust"},
      {" autocontrast autolevels rescaleintensity imadjust ", "stretch", "equalize"},
      {" applycolormap cmap colourmap falsecolor pseudocolor ", "colormap"},
      {" expression expr eval calc math bandmath fx where ndvi ", "formula"},
      {" thresholdlocal thresholdsauvola sauvola ", "adaptive_threshold"},
      {" whitetophat ", "tophat"},
      {" blacktophat bottomhat ", "blackhat"},
      {" percentile quantile countnonzero ", "measure"},
      {" negate negative bitwisenot ", "invert"},
      {" clip ", "clamp"},
      {" binarize binarise ", "threshold", "otsu"},
      {" addweighted mix ", "blend"},
      {" sub minus ", "subtract"},
      {" mul ", "multiply"},
      {" div ", "divide"},
      {" diff difference ", "absdiff"},
      {" min ", "minimum", "erode"},
      {" max ", "maximum", "dilate"},
      {" split extractchannel getchannel ", "channel"},
      {" filter filter2d sepfilter2d kernel ", "correlate", "convolve"},
      {" edge edges findedges ", "canny", "sobel"},
      {" gradient scharr ", "sobel"},
      {" morphology morphologyex ", "open", "close"},
      {" erosion minfilter ", "erode"},
      {" dilation maxfilter ", "dilate"},
      {" debayer bayer ", "demosaic"},
      {" scale rescale zoom shrink thumbnail resample downsample upsample downscale upscale pyrdown pyrup ", "resize"},
      {" copymakeborder border ", "pad"},
      {" mirror flop hflip vflip fliplr flipud ", "flip"},
      {" shift circshift fftshift ", "roll"},
      {" rot90 turn ", "rotate"},
      {" warp transform ", "warp_affine", "warp_perspective"},
      {" calchist hist ", "histogram"},
      {" stats mean meanstddev minmaxloc ", "statistics", "measure"},
      {" equalizehist histeq ", "equalize"},
      {" createclahe equalizeadapthist ", "clahe"},
      {" connectedcomponents components bwlabel ", "label"},
      {" regionprops regionpropstable connectedcomponentswithstats analyzeparticles findobjects blobs ", "regions"},
      {" removesmallobjects bwareaopen ", "remove_small"},
      {" binaryfillholes imfill ", "fill_holes"},
      {" distancetransform distancetransformedt edt bwdist ", "distance"},
      {" peaklocalmax localmaxima findmaxima maxima ", "peaks"},
      {" label2rgb labeloverlay ", "overlay"},
      {" zproject projection mip maxprojection ", "project"},
  });
  return list;
}

const Synonyms* look_up_synonym(std::string_view name) {
  std::string wanted = ' ' + lowercase(name) + ' ';
  std::erase(wanted, '_');
  const std::span<const Synonyms> all = all_synonyms();
  const auto found = std::ranges::find_if(
      all, [&](const Synonyms& each) { return each.names.find(wanted) != std::string_view::npos; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace pixlane::core
