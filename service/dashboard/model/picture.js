// Rows of a model of images, as pictures.

import { h } from "../dom.js";

/** As many pictures as are wanted, or fewer if they are large. */
export const affordable = (model, wanted) =>
  Math.max(1, Math.min(wanted, Math.floor(400_000 / model.transform.columns)));

/** Where a pixel's channel is in a row, whose channels come either last or first. */
export function cellOf({ image_shape: [height, width, channels], transform: { row_shape } }) {
  const last = row_shape.findLast((side) => side > 1) === channels;
  return (pixel, channel) => (last ? pixel * channels + channel : channel * height * width + pixel);
}

export function picture(model, label) {
  const [height, width] = model.image_shape;
  return h("canvas.picture", { width, height, role: "img", "aria-label": label });
}

/** From black at `low` to white at `high`. */
export function paint(canvas, model, row, [low, high]) {
  const [height, width, channels] = model.image_shape;
  const [image, cell] = [new ImageData(width, height), cellOf(model)];
  for (let pixel = 0; pixel < width * height; pixel++) {
    const shade = (channel) => (255 * (row[cell(pixel, channel % channels)] - low)) / (high - low);
    image.data.set([shade(0), shade(1), shade(2), 255], 4 * pixel);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
