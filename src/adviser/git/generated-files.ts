// The files that nobody writes by hand, which a review may approve without seeing.
import { posix } from 'node:path';

const ASSET_EXTENSIONS = new Set(
  `png jpg jpeg gif webp avif heic bmp tif tiff ico icns psd woff woff2 ttf otf eot
  mp3 wav ogg opus flac m4a mp4 mov webm pdf docx xlsx pptx`.split(/\s+/),
);
const LOCK_FILES = new Set(
  `package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock Cargo.lock go.sum poetry.lock
  uv.lock pdm.lock Pipfile.lock pixi.lock Gemfile.lock composer.lock mix.lock pubspec.lock Podfile.lock
  Package.resolved packages.lock.json gradle.lockfile flake.lock`.split(/\s+/),
);

export function isAsset(path: string): boolean {
  return ASSET_EXTENSIONS.has(posix.extname(path).slice(1).toLowerCase());
}

export function isLockFile(path: string): boolean {
  return LOCK_FILES.has(posix.basename(path));
}
