// The node's JSON, as far as the page reads it. docs/openapi.json has the rest.

type XY = [number, number];
type XYZ = [number, number, number];
/** Left, bottom, right and top, in metres. */
type Box = [number, number, number, number];
/** [a, b, dx, dy] takes (x, y) to (ax − by + dx, bx + ay + dy): a turn, a scale and a shift. */
type Move = [number, number, number, number];
type Child = Node | string | false | null | undefined;

interface Floor {
  building: string;
  floor: string;
  has_plan: boolean;
  scans: number;
  here: boolean;
  nodes: string[];
  state: "up" | "copy" | "missing";
}
interface Member {
  name: string;
  here: boolean;
  alive: boolean;
  silent_s: number | null;
  floors: { building: string; floor: string }[];
  copies: { building: string; floor: string }[];
  health: Status | null;
}
interface Status {
  scans: number;
  floors: number;
  learning: boolean;
  problems: string[];
  notes: string[];
  changes?: { building: string; floor: string; share: number }[];
  history_days: number;
  disk_free_bytes: number;
  uptime_s: number;
  method: string;
  node: string | null;
  version: string;
  simulated: boolean;
}
interface Feature {
  type: "Feature";
  properties: { kind: string; name?: string };
  geometry: { type: string; coordinates: any };
}
interface Anchor {
  latitude: number;
  longitude: number;
  rotation: number;
}
interface Picture {
  image: ImageBitmap;
  bounds: Box;
  file: Blob;
  /** Whether the node has it. */ saved: boolean;
}
interface Point {
  x: number | null;
  y: number | null;
  room: string;
  scans: number;
}
interface Layout {
  features: Feature[];
  anchor?: Anchor;
  picture: Picture | null;
  points: Point[];
  version: string;
}
interface Fix {
  status: "ok" | "unknown" | "away";
  building: string | null;
  floor: string | null;
  x: number | null;
  y: number | null;
  radius_m: number | null;
  room: string | null;
  reason: string | null;
}
interface Device {
  device: string;
  fix: Fix;
  time: number | null;
  age_s: number | null;
  heard: number;
  throttled: boolean;
  warning: string | null;
  rssi?: Record<string, number>;
}
interface Token {
  id: string;
  device: string;
  grants: string[];
  heard_as: string | null;
  created: number;
}
interface Tap {
  id: string;
  kind: string;
  at?: XY;
  time?: number;
  seconds?: number;
  marks?: XYZ[];
  scans?: number;
}
interface Guidance {
  verdict: string;
  message: string;
  here: XY;
  stop: XY | null;
  route: XY[];
  stops: XY[];
  predicted_error_m: number | null;
  time_left_s: number | null;
  cell_m: number;
  error_map: XYZ[] | null;
  poor: XY[];
  unreachable: { area_m2: number }[];
}
interface Survey {
  id: string;
  building: string;
  floor: string;
  device: string;
  ended: number | null;
  guidance: Guidance;
  taps: Tap[];
  scanner: Device;
}
