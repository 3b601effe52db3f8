import { describe, expect, test } from 'vitest';
import { type ArrivalsOptions, readArrivals } from '../../../runner/config/files/arrivals.ts';
import { refusal, sample, save } from './scratch.ts';

async function read(
  content: string,
  options?: ArrivalsOptions,
): Promise<{ seconds: number[]; warnings: string }> {
  const { timesMs, warnings } = await readArrivals(save(content), options);
  return { seconds: timesMs.map((ms) => ms / 1000), warnings: warnings.join('\n') };
}

test.each([
  ['turk.csv', 'AcceptTime', [0, 5000, 55_000, 300_000]],
  ['qualtrics.csv', 'StartDate', [0, 20_000, 45_000]],
  ['prolific.csv', 'Started at', [0, 5250, 60_000, 600_500]],
  ['seconds.csv', 'seconds', [0, 1500, 1500, 12_250, 95_000, 1_240_750]],
  ['clock.txt', null, [0, 75_000, 100_000, 270_000]],
  ['plan.json', 'arrivals', [0, 250, 1500.5, 60_000]],
])('reads %s', async (name, column, timesMs) => {
  expect(await readArrivals(sample(name))).toMatchObject({ column, timesMs, warnings: [] });
});

test.each(['0900\n0915\n1030', '007\n012', '2024-03-14\n2024-03-15'])(
  '%j in a JSON file is refused, and not split into more arrivals',
  async (content) => {
    expect(await refusal(readArrivals(save(content, 'file.json')))).toMatch(/line 1: this is not JSON/);
  },
);

describe('two times 75 s apart', () => {
  const pairs = [
    ['2024-03-14 23:59:50', '2024-03-15 00:01:05'],
    ['2024-03-14T09:15:00Z', '2024-03-14T14:46:15+05:30'],
    ['2024-03-14 09:15:00 -0500', '2024-03-14 15:16:15+01'],
    ['2024-03-14 09:15:00,250', '2024-03-14 09:16:15,250'],
    ['2024-03-31T01:59:00[Europe/Berlin]', '2024-03-31T03:00:15[Europe/Berlin]'],
    ['2024/3/4 9:15:00', '2024/3/4 9:16:15'],
    ['20240314T095900Z', '20240314T100015Z'],
    ['20240314095900', '20240314100015'],
    ['2024年3月14日 09:15:00', '2024年3月14日 09:16:15'],
    ['12/03/2024 23:59:50', '13/03/2024 00:01:05'],
    ['3/12/24 11:59:50 PM', '3/13/24 12:01:05 AM'],
    ['3/4/2024, 11:59:50\u202FAM', '3/4/2024, 12:01:05\u202FPM'],
    ['04.03.2024 23:59:50', '05.03.2024 00:01:05'],
    ['4.3.2024 9.15.00', '4.3.2024 9.16.15'],
    ['2024:03:14 09:15:00', '2024:03:14 09:16:15'],
    ['March 14, 2024: 09:15:00', 'March 14, 2024: 09:16:15'],
    ['14 Mar 2024 (Thu) 09:15:00', '2024-Mar-14 Thu 09:16:15'],
    ['Feb 29, 2024 11:59:50 p.m.', 'March 1st, 2024 at 12:01:05 a.m.'],
    ['31-OCT-24 23:59:50', '01-NOV-24 00:01:05'],
    ['31. März 2024, 23:59:50 Uhr', '1 avril 2024 00:01:05'],
    ['Thu, 14 Mar 2024 09:15:00 GMT', 'Thu Mar 14 2024 02:16:15 GMT-0700 (Pacific Daylight Time)'],
    ['[14/Mar/2024:09:15:00 +0000]', '[14/Mar/2024:09:16:15 +0000]'],
    ['Sun Nov 03 01:59:30 CDT 2024', 'Sun Nov 03 01:00:45 CST 2024'],
    ['2024-03-31 00:59:30 GMT', '2024-03-31 02:00:45 BST'],
    ['2024-03-14 09:15:00 IST', '2024-03-14 09:16:15 IST'],
    ['11:59:50 PM', '12:01:05 AM'],
    ['23:59:50', '24:01:05'],
    ['1710407700', '1710407775'],
    ['1710407700000', '1710407775000'],
    ['1710407700000000', '1710407775000000'],
    ['0,5', '75,5'],
    ['990.5', '1,065.5'],
    ['990,5', '1.065,5'],
    ['990,5', '1\u00A0065,5'],
    ['−5', '７０'],
    ['1.5E+01', '9E+01'],
    ['45000ms', '2m'],
  ];
  const layouts: ((a: string, b: string) => string)[] = [
    (a, b) => `${a}\n${b}\n`,
    (a, b) => `Our study\n\nwhen\n${b}\n${a}\n`,
    (a, b) => `who,Start time\nx,"${a}"\ny,"${b}"\n`,
    (a, b) => `started_at;n\n${a};1\n${b};2\n`,
    (a, b) => JSON.stringify([a, b]),
    (a, b) => `${JSON.stringify({ id: 1, startedAt: a })}\n${JSON.stringify({ id: 2, startedAt: b })}`,
  ];
  test.each(pairs)('%s and %s', async (a, b) => {
    for (const layout of layouts) {
      expect(await read(layout(a, b)), layout(a, b)).toEqual({ seconds: [0, 75], warnings: '' });
    }
  });
});

test.each<[string, string, number[], ArrivalsOptions?]>([
  ['a list on one line', '0, 3, 12.5\n', [0, 3, 12.5]],
  ['a line that could be one number', '5,100,200\n', [0, 95, 195]],
  ['a number after each time', '09:15:00,5\n09:15:03,12\n', [0, 3]],
  ['comments in a list', '# first wave\n0\n# second, larger wave\n12\n', [0, 12]],
  ['one arrival', '42\n', [0]],
  ['a unit in the name', 'id,offset_ms\n1,500\n2,2000\n', [0, 1.5]],
  ['a unit below the name', 'time\n(min)\n1\n2.5\n', [0, 90]],
  ['a plan of several days', '{"seed":"a","arrivals":[0,200000000]}', [0, 200_000]],
  ['date and time side by side', 'Date,Time\n2024-03-14,23:59:50\n2024-03-16,00:00:10\n', [0, 86_420]],
  ['a table without a header', 'a,2024-03-14 09:15:00\nb,2024-03-14 09:15:07\n', [0, 7]],
  ['a time before a number', 'time,n\n09:15:00,1\n09:15:07,9\n', [0, 7]],
  ['spreadsheet dates', 'StartDate\n45365.385417\n45365.385451\n', [0, 3]],
  ['seconds that look like dates', 'seconds\n45365.385417\n45366.385417\n', [0, 1]],
  ['exports joined into one', 'id,AcceptTime\n1,09:15:00\nid,AcceptTime\n2,09:15:07\n', [0, 7]],
  ['equal names in other columns', 'StartDate,Q1,Q1\n09:15:00,a,b\n09:15:07,c,d\n', [0, 7]],
  ['a column by name', 'start,End Date\n1,10\n2,30\n', [0, 20], { column: 'enddate' }],
  ['a column by number', '1,10\n2,30\n', [0, 20], { column: '2', delimiter: ',' }],
  ['day first', '01/02/2024 9:00:01\n02/02/2024 9:00:01\n', [0, 86_400], { dateOrder: 'dmy' }],
  ['month first', '01/02/2024 9:00:01\n02/02/2024 9:00:01\n', [0, 31 * 86_400], { dateOrder: 'mdy' }],
])('reads %s', async (_, content, seconds, options) => {
  expect((await read(content, options)).seconds).toEqual(seconds);
});

test.each<[string, string, number[], RegExp]>([
  ['an empty time', 'id,start\n1,5\n2,\n3,7\n', [0, 2], /line 3: skipped a row/],
  ['a missing first time', 'n/a\n5\n7\n', [0, 2], /line 1: skipped a row/],
  ['lost seconds', '3/14/2024 9:15\n3/14/2024 9:17\n', [0, 120], /no seconds/],
  ['a guess at midnight', '02:00:10\n18:00:00\n17:00:10\n', [0, 3590, 32_400], /crossing midnight/],
  ['a header that may be a time', 'about 3\n4\n5\n', [0, 1], /line 1: "about 3" is read as a header/],
  ['a guess at spreadsheet dates', '45365.385417\n45365.385451\n', [0, 3], /spreadsheet's dates/],
  ['an hour that came twice', '2024-11-03 01:30:01 ET\n2024-11-03 01:30:02 ET\n', [0, 1], /came twice/],
  [
    'a stray date',
    '2024-03-01 09:00:01\n2024-03-11 09:00:01\n',
    [0, 864_000],
    /10 days, between lines 1 and 2/,
  ],
  ['a row of totals', 'who,seconds\na,1\nb,2\nTotal,3\n', [0, 1], /line 4: .*totals/],
])('warns of %s', async (_, content, seconds, warning) => {
  expect(await read(content)).toEqual({ seconds, warnings: expect.stringMatching(warning) });
});

test.each<[string, string, RegExp, ArrivalsOptions?]>([
  [
    'day or month first',
    'start\n01/02/2024 9:00\n02/02/2024 9:00\n',
    /line 3: "02\/02\/2024 9:00".*--date-order/,
  ],
  ['both orders', '13/02/2024 9:00\n02/13/2024 9:00\n', /line 2: .*line 1/],
  ['a wrong order', '13/02/2024 9:00\n', /line 1: .*mdy/, { dateOrder: 'mdy' }],
  ['year first or last', '24-03-14 9:00\n24-03-15 9:00\n', /year first or last/],
  ['a day that never was', '2023-02-29 09:00:00\n2023-03-01 09:00:00\n', /line 1: "2023-02-29/],
  ['a word among times', 'seconds\nabout 3\n4\n5\n', /line 2: "about 3"/],
  ['a broken first time', '3x\n4\n5\n', /line 1: "3x"/],
  ['thousands or decimals', 'seconds\n5\n"1,250"\n', /line 3: "1,250" could be 1.25 or 1250/],
  ['two columns or decimals', '1,0\n2,3\n3,12\n', /--arrivals-delimiter/],
  ['seconds or dates', '45365.5\n45365.75\n', /"seconds" or "date"/],
  ['two scales', '1710407700\n1710407775000\n', /line 2: .*another scale/],
  ['numbers among dates', '2024-03-14 09:15:00\n12\n', /line 2: "12" is a number/],
  ['a zone on some times only', '2024-03-14 09:15:00Z\n2024-03-14 09:16:00\n', /line 2: .*no time zone/],
  ['a zone with several meanings', '2024-03-14 09:15 IST\n2024-03-14 09:16 GMT\n', /line 1: .*IST/],
  ['times cut to minutes and seconds', 'Started at\n15:03.2\n15:09.0\n', /line 2: .*spreadsheet/],
  ['epochs cut short', 'start\n1.71041E+12\n1.71041E+12\n', /lost its last digits/],
  ['no start column', 'who,n,Sent,Seen\na,1,9:00,9:01\n', /--arrivals-column: "Sent", "Seen", "n"/],
  ['row numbers', 'id\n1\n2\n', /--arrivals-column/],
  ['an unknown column', 'start,end\n1,2\n', /no column "x".*"start", "end"/, { column: 'x' }],
  ['two start columns', 'start,start\n1,2\n', /line 1: columns 1 and 2/],
  ['no times', 'id,start\n1,\n', /every time in "start" is empty/],
  ['no rows', '{"arrivals":[]}', /no arrivals/],
  ['a long row', 'id,start\n1,5\n2,6,7\n', /line 3: .*--arrivals-header-line/],
])('refuses %s', async (_, content, expected, options) => {
  expect(await refusal(readArrivals(save(content), options))).toMatch(expected);
});

test("the machine's time zone changes nothing", async ({ onTestFinished }) => {
  const { TZ } = process.env;
  onTestFinished(() => void (TZ === undefined ? delete process.env.TZ : (process.env.TZ = TZ)));
  process.env.TZ = 'America/New_York';
  expect((await read('2024-03-10 01:59:59\n2024-03-10 03:00:00\n')).seconds).toEqual([0, 3601]);
});
