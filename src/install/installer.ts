// Stages the changes for any number of targets, and then writes them all together with the record of how to undo them.
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import type { DesiredConfig, InstallChoices, SelfCommand } from '../agents/shared/install.ts';
import { FileTransaction, removeEmptyFolders, resolveRealPath } from '../lib/file-transaction.ts';
import { type Installation, readInstallRecord, resolveRecordPath, writeInstallRecord } from './record.ts';
import { type FileChange, type InstallStep, stageFile, stageFileRemoval, stageSettings } from './steps.ts';

/** A target can be installed in several folders: one for each profile, or each repository. `host` is its name. */
export interface InstallLocation {
  host: string;
  folder: string;
}

export interface InstallResult extends InstallLocation {
  guards: boolean;
  route: boolean;
  proxy: string | null;
  changes: FileChange[];
  notes: string[];
}

export interface Installer {
  installed(): readonly Installation[];
  find(location: InstallLocation): Installation | undefined;
  install(location: InstallLocation, choices: InstallChoices, desired: DesiredConfig, self: SelfCommand): InstallResult;
  uninstall(location: InstallLocation): InstallResult;
  /** Nothing is written before this. */
  commit(): void;
}

const resolveParentLinks = (path: string) => join(resolveRealPath(dirname(path)), basename(path));
const collectRecords = <Installed>(steps: InstallStep<Installed>[]) =>
  steps.flatMap(({ installed }) => installed ?? []);
const findByPath = <T extends { path: string }>(path: string, list: T[] = []) =>
  list.find((item) => item.path === path);

export function openInstaller(home: string): Installer {
  const transaction = new FileTransaction();
  const recordPath = resolveRecordPath(home);
  const record = readInstallRecord(transaction, recordPath);
  const find = ({ host, folder }: InstallLocation) =>
    record.installations.find((known) => known.host === host && known.folder === folder);

  function stageAllSettings(desired: DesiredConfig, earlier?: Installation) {
    const targets = desired.settings
      .filter(({ entries }) => entries.length > 0)
      .map((file) => ({ ...file, path: resolveRealPath(file.path) }));
    const dropped = (earlier?.settings ?? []).filter(({ path }) => !findByPath(path, targets));
    return [...dropped.map(({ path, format }) => ({ path, format, entries: [] })), ...targets].map((target) =>
      stageSettings(transaction, target, findByPath(target.path, earlier?.settings)),
    );
  }

  function stageAllFiles(desired: DesiredConfig, earlier?: Installation) {
    const others = record.installations.flatMap((other) => (other === earlier ? [] : other.files));
    const targets = desired.files.map((file) => ({ ...file, path: resolveParentLinks(file.path) }));
    const dropped = (earlier?.files ?? []).filter(
      ({ path }) => !findByPath(path, targets) && !findByPath(path, others),
    );
    const steps = targets.map((target) =>
      stageFile(transaction, target, findByPath(target.path, earlier?.files) ?? findByPath(target.path, others)),
    );
    for (const shared of others) Object.assign(shared, findByPath(shared.path, collectRecords(steps)));
    return [...dropped.map((installed) => stageFileRemoval(transaction, installed)), ...steps];
  }

  function install(
    { host, folder }: InstallLocation,
    { guards, route, proxy }: InstallChoices,
    desired: DesiredConfig,
    self?: SelfCommand,
  ): InstallResult {
    const earlier = find({ host, folder });
    const [settings, files] = [stageAllSettings(desired, earlier), stageAllFiles(desired, earlier)];
    const needs = self && [...self.program, ...self.flags.filter(isAbsolute)];
    const installation = {
      host,
      folder,
      guards,
      route: route || undefined,
      proxy,
      needs,
      settings: collectRecords(settings),
      files: collectRecords(files),
    };
    if (earlier) Object.assign(earlier, installation);
    else record.installations.push(installation);
    record.installations = record.installations.filter((known) => known.settings.length + known.files.length > 0);
    const steps = [...settings, ...files];
    const changes = steps.flatMap(({ change }) => change ?? []);
    const notes = [...steps.flatMap((step) => step.notes), ...desired.notes];
    return { host, folder, guards, route: route === true, proxy: proxy?.url ?? null, changes, notes };
  }

  function commit(): void {
    // The record is staged twice, because its own folder may be among the new folders that it must list.
    writeInstallRecord(transaction, recordPath, record);
    const made = [...new Set([...record.folders, ...transaction.newFolders()])];
    const paths = record.installations.flatMap(({ settings, files }) => [
      recordPath,
      ...[...settings, ...files].map(({ path }) => path),
    ]);
    const inUse = (folder: string) => paths.some((path) => path.startsWith(folder + sep));
    writeInstallRecord(transaction, recordPath, { ...record, folders: made.filter(inUse) });
    transaction.commit(recordPath);
    removeEmptyFolders(made.filter((folder) => !inUse(folder)));
  }

  return {
    installed: () => record.installations,
    find,
    install,
    uninstall: (location) => install(location, { guards: false }, { settings: [], files: [], notes: [] }),
    commit,
  };
}
