// Drafts the changes for any number of hosts, and then makes them all, with their record.
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import type { DesiredConfig, InstallChoices, SelfCommand } from '../agents/shared/install.ts';
import { FileTransaction, removeEmptyFolders, resolveRealPath } from '../lib/file-transaction.ts';
import { type Installation, readInstallRecord, resolveRecordPath, writeInstallRecord } from './record.ts';
import { type FileChange, type InstallStep, stageFile, stageFileRemoval, stageSettings } from './steps.ts';

/** A host can be installed in several places: one for each profile, or each repository. */
export interface InstallLocation {
  host: string;
  folder: string;
}

export interface InstallResult extends InstallLocation {
  guards: boolean;
  proxy: string | null;
  changes: FileChange[];
  notes: string[];
}

export interface Installer {
  installed(): readonly Installation[];
  find(place: InstallLocation): Installation | undefined;
  install(place: InstallLocation, choices: InstallChoices, wants: DesiredConfig, self: SelfCommand): InstallResult;
  uninstall(place: InstallLocation): InstallResult;
  /** Nothing is written before this. */
  commit(): void;
}

const resolveParentLinks = (path: string) => join(resolveRealPath(dirname(path)), basename(path));
const collectRecords = <Done>(steps: InstallStep<Done>[]) => steps.flatMap(({ done }) => done ?? []);
const findByPath = <T extends { path: string }>(path: string, list: T[] = []) =>
  list.find((item) => item.path === path);

export function openInstaller(home: string): Installer {
  const draft = new FileTransaction();
  const file = resolveRecordPath(home);
  const record = readInstallRecord(draft, file);
  const find = ({ host, folder }: InstallLocation) =>
    record.installations.find((known) => known.host === host && known.folder === folder);

  function settingsSteps(wants: DesiredConfig, earlier?: Installation) {
    const wanted = wants.settings
      .filter(({ entries }) => entries.length > 0)
      .map((want) => ({ ...want, path: resolveRealPath(want.path) }));
    const dropped = (earlier?.settings ?? []).filter(({ path }) => !findByPath(path, wanted));
    return [...dropped.map(({ path, format }) => ({ path, format, entries: [] })), ...wanted].map((want) =>
      stageSettings(draft, want, findByPath(want.path, earlier?.settings)),
    );
  }

  function fileSteps(wants: DesiredConfig, earlier?: Installation) {
    const others = record.installations.flatMap((other) => (other === earlier ? [] : other.files));
    const wanted = wants.files.map((want) => ({ ...want, path: resolveParentLinks(want.path) }));
    const dropped = (earlier?.files ?? []).filter(({ path }) => !findByPath(path, wanted) && !findByPath(path, others));
    const steps = wanted.map((want) =>
      stageFile(draft, want, findByPath(want.path, earlier?.files) ?? findByPath(want.path, others)),
    );
    for (const shared of others) Object.assign(shared, findByPath(shared.path, collectRecords(steps)));
    return [...dropped.map((done) => stageFileRemoval(draft, done)), ...steps];
  }

  function install(
    { host, folder }: InstallLocation,
    { guards, proxy }: InstallChoices,
    wants: DesiredConfig,
    self?: SelfCommand,
  ): InstallResult {
    const earlier = find({ host, folder });
    const [settings, files] = [settingsSteps(wants, earlier), fileSteps(wants, earlier)];
    const needs = self && [...self.program, ...self.flags.filter(isAbsolute)];
    const now = {
      host,
      folder,
      guards,
      proxy,
      needs,
      settings: collectRecords(settings),
      files: collectRecords(files),
    };
    if (earlier) Object.assign(earlier, now);
    else record.installations.push(now);
    record.installations = record.installations.filter((known) => known.settings.length + known.files.length > 0);
    const steps = [...settings, ...files];
    const changes = steps.flatMap(({ change }) => change ?? []);
    const notes = [...steps.flatMap((step) => step.notes), ...wants.notes];
    return { host, folder, guards, proxy: proxy?.url ?? null, changes, notes };
  }

  function commit(): void {
    // Drafted once beforehand, because the record's own folder may be among the new ones.
    writeInstallRecord(draft, file, record);
    const made = [...new Set([...record.folders, ...draft.newFolders()])];
    const paths = record.installations.flatMap(({ settings, files }) => [
      file,
      ...[...settings, ...files].map(({ path }) => path),
    ]);
    const inUse = (folder: string) => paths.some((path) => path.startsWith(folder + sep));
    writeInstallRecord(draft, file, { ...record, folders: made.filter(inUse) });
    draft.commit(file);
    removeEmptyFolders(made.filter((folder) => !inUse(folder)));
  }

  return {
    installed: () => record.installations,
    find,
    install,
    uninstall: (place) => install(place, { guards: false }, { settings: [], files: [], notes: [] }),
    commit,
  };
}
