import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A shop with three things to find: a leak, a starved pool and a slow method. */
public final class Shop {
    private static final int MOST_RECEIPTS = 400_000;

    /** The leak: every receipt is kept, until the heap is about half full. */
    static final Deque<Receipt> RECEIPTS = new ArrayDeque<>();
    static final BlockingQueue<List<Item>> BASKETS = new ArrayBlockingQueue<>(4);
    static final Till TILL = new Till();
    static final AtomicInteger MAILERS_HIRED = new AtomicInteger();
    /** The starved pool: each mail takes a minute, and there are two mailers. */
    static final Executor MAILERS = new ThreadPoolExecutor(2, 2, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(5000),
            task -> new Thread(task, "mailer-" + MAILERS_HIRED.incrementAndGet()),
            new ThreadPoolExecutor.DiscardPolicy());
    static volatile long lastQuote;

    interface Item {
        int cents();
    }

    static final class Book implements Item {
        final int pages;

        Book(int pages) {
            this.pages = pages;
        }

        @Override
        public int cents() {
            return 500 + pages * 3;
        }
    }

    static final class Coffee implements Item {
        final int grams;

        Coffee(int grams) {
            this.grams = grams;
        }

        @Override
        public int cents() {
            return grams * 4;
        }
    }

    static final class Lamp implements Item {
        @Override
        public int cents() {
            return 2999;
        }
    }

    static final class Receipt {
        final String customer;
        final long cents;
        final byte[] signature = new byte[192];

        Receipt(String customer, long cents) {
            this.customer = customer;
            this.cents = cents;
        }
    }

    static final class Mail implements Runnable {
        @Override
        public void run() {
            try {
                awaitMailServer();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }

        static void awaitMailServer() throws InterruptedException {
            Thread.sleep(60_000);
        }
    }

    /** One lock for all cashiers, held for too long. */
    static final class Till {
        long takings;

        synchronized void ring(List<Item> basket) throws InterruptedException {
            if (RECEIPTS.size() > MOST_RECEIPTS) {
                RECEIPTS.clear();
            }
            for (Item item : basket) {
                takings += item.cents();
                RECEIPTS.add(new Receipt("customer " + takings % 1000, item.cents()));
            }
            MAILERS.execute(new Mail());
            Thread.sleep(40);
        }
    }

    interface Chore {
        void run() throws InterruptedException;
    }

    static long price(List<Item> basket) {
        long total = 0;
        for (int i = 0; i < basket.size(); i++) {
            int cents = basket.get(i).cents();
            total += cents > 1500 ? discount(cents) : cents;
        }
        return total;
    }

    static int discount(int cents) {
        return cents - cents / 10;
    }

    /** The slow method: two coupons in three are no number, and each of those costs an exception. */
    static int rebate(String coupon) {
        try {
            return Integer.parseInt(coupon);
        } catch (NumberFormatException e) {
            return 0;
        }
    }

    /** Six items in ten are books, three coffee and one a lamp. */
    static List<Item> fillBasket(Random random) {
        List<Item> basket = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            int roll = random.nextInt(10);
            int size = 50 + random.nextInt(400);
            basket.add(roll < 6 ? new Book(size) : roll < 9 ? new Coffee(size) : new Lamp());
        }
        return basket;
    }

    /** Keeps about half of a processor busy. */
    static void quote(Random random) throws InterruptedException {
        long end = System.nanoTime() + 20_000_000;
        while (System.nanoTime() < end) {
            List<Item> basket = fillBasket(random);
            for (int i = 0; i < 40; i++) {
                lastQuote = price(basket) - rebate("250") - rebate("none") - rebate("expired");
            }
        }
        Thread.sleep(20);
    }

    static void hire(String name, Chore chore) {
        Runnable forever = () -> {
            try {
                while (true) {
                    chore.run();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        };
        new Thread(forever, name).start();
    }

    public static void main(String[] args) throws InterruptedException {
        // The class files are deleted once it is ready.
        Shop.class.getDeclaredClasses();
        Random random = new Random(1);
        hire("pricer", () -> quote(random));
        hire("customers", () -> BASKETS.put(fillBasket(random)));
        for (int i = 1; i <= 4; i++) {
            hire("cashier-" + i, () -> TILL.ring(BASKETS.take()));
        }
        // Long enough for the first methods to be profiled and compiled.
        Thread.sleep(300);
        System.out.println("ready");
        try {
            while (System.in.read() >= 0) {
                continue;
            }
        } catch (IOException e) {
            System.err.println(e);
        }
        Runtime.getRuntime().halt(0);
    }
}
